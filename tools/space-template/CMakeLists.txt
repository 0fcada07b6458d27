space_tool(space-template USES common os root btrfs sandbox policy tenant image_tools template cli)
