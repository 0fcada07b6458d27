space_tool(space-token USES common os root btrfs sandbox policy tenant gateway_state template provision cli pipe)
