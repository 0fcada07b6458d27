space_tool(space-forward LIBS client)
