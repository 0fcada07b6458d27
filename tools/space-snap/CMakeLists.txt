space_tool(space-snap USES common os root btrfs sandbox policy tenant installation template vmm snapshot cli pipe
           driver)
