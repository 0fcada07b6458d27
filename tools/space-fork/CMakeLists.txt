space_tool(space-fork USES common os root btrfs sandbox policy tenant gateway_state installation snapshot cli pipe)
