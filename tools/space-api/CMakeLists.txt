space_tool(space-api USES common os root btrfs sandbox policy agent_wire api_wire tenant gateway_state template
           vmm provision client cli driver)
add_subdirectory(front)

configure_file(openapi.yaml ${PROJECT_BINARY_DIR}/share/space/openapi.yaml COPYONLY)
install(FILES openapi.yaml DESTINATION share/space)
