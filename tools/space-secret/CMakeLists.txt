space_tool(space-secret LIBS egress)
