space_tool(space-audit LIBS egress)
