space_tool(space-net USES common os root btrfs sandbox policy agent_wire net client cli pipe driver
           PACKAGES libnftnl)
space_helper(space-publisher DIRECTORY publisher USES common os root sandbox agent_wire client cli driver)
