space_tool(space-host LIBS common digest host provision sandbox storage template PACKAGES libcurl)
