space_tool(space-fork LIBS machine)
