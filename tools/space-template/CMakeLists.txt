space_tool(space-template LIBS common digest upstream sandbox storage template)
