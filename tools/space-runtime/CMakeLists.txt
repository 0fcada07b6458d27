set(uses common os root btrfs sandbox policy agent_wire net gateway_state template cache provision client cli pipe
    driver)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
space_library(runtime SOURCES ${sources} USES ${uses} PACKAGES libseccomp)
space_tool(space-runtime SOURCES main.cc USES ${uses} runtime)
