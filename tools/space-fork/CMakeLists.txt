space_tool(space-fork USES common os root btrfs sandbox policy tenant installation snapshot cli pipe)
