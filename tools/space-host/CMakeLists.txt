space_tool(space-host LIBS common digest host upstream sandbox storage template PACKAGES libcurl)
