space_tool(space-kill LIBS client)
