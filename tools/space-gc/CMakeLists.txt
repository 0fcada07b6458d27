space_tool(space-gc LIBS machine)
