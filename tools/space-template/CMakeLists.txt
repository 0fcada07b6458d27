space_tool(space-template LIBS common digest provision storage template)
