space_tool(space-exec USES common os root sandbox agent_wire client cli pipe driver)
