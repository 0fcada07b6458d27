space_tool(space-cp LIBS client)
