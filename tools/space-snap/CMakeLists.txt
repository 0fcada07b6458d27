space_tool(space-snap LIBS machine)
