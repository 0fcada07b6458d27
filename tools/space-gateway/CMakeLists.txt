space_tool(space-gateway USES common os root btrfs sandbox tenant policy gateway_wire net gateway_state template
           provision cli pipe driver)
space_helper(space-authority DIRECTORY authority USES common os root policy gateway_state cli PACKAGES libcrypto)
space_helper(space-monitor DIRECTORY monitor USES common os root sandbox policy gateway_wire net gateway_state
             cli)
space_helper(space-aws-secret DIRECTORY aws-secret USES common os root aws cli)
space_library(dns_response DIRECTORY resolver SOURCES resolver/response.cc LIBS resolv)
space_helper(space-resolver DIRECTORY resolver SOURCES resolver/main.cc USES common os policy gateway_wire
             gateway_state cli dns_response PACKAGES libcares)
# Debian 12's c-ares has only the calls that later releases deprecate.
target_compile_definitions(space-resolver PRIVATE CARES_NO_DEPRECATED)
add_subdirectory(front)
space_helper(space-link DIRECTORY link USES common os root sandbox agent_wire client cli driver)
