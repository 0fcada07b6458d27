space_tool(space-list LIBS sandbox)
