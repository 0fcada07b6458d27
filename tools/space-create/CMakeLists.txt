space_tool(space-create USES common os root btrfs sandbox tenant policy gateway_state installation template
           provision cli pipe driver)
space_helper(space-tether DIRECTORY tether USES common os root btrfs sandbox cli)
