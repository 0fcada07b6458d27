space_tool(space-timer USES common os root btrfs sandbox cli pipe driver)
space_helper(space-alarm DIRECTORY alarm USES common os root sandbox cli driver)
