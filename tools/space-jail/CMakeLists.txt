space_tool(space-jail LIBS machine)
