space_tool(space-ps LIBS client)
