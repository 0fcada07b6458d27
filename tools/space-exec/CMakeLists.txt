space_tool(space-exec LIBS client)
