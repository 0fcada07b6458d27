space_tool(space-pool LIBS creation)
