space_tool(space-build USES common os root btrfs sandbox policy api_wire tenant gateway_state installation
           image_tools template provision client cli pipe driver)
