space_tool(space-template LIBS common digest upstream storage template)
