# The script finds its verbs beside the helpers, in the build tree as in an installation.
file(GLOB verbs CONFIGURE_DEPENDS verbs/*.sh)
configure_file(space ${PROJECT_BINARY_DIR}/bin/space COPYONLY)
foreach(verb ${verbs})
  get_filename_component(name ${verb} NAME)
  configure_file(${verb} ${PROJECT_BINARY_DIR}/libexec/space/verbs/${name} COPYONLY)
endforeach()

install(PROGRAMS space DESTINATION bin)
install(FILES ${verbs} DESTINATION libexec/space/verbs)

add_subdirectory(completion)

space_helper(space-remote DIRECTORY remote_verbs USES common os root btrfs sandbox policy api_wire gateway_state
             template provision client cli pipe)
space_helper(space-tls DIRECTORY tls USES common transport)
