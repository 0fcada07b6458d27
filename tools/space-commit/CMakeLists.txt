space_tool(space-commit LIBS machine template)
