space_tool(space-unwind LIBS sandbox)
