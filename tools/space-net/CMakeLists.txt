space_tool(space-net LIBS sandbox net policy PACKAGES libnftnl)
