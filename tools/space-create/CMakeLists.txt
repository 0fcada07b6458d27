space_tool(space-create LIBS creation)
