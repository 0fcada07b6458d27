space_tool(space-policy LIBS egress)
