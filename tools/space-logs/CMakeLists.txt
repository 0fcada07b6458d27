space_tool(space-logs LIBS sandbox)
