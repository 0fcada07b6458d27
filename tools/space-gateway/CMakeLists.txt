space_tool(space-gateway LIBS egress PACKAGES libcrypto)
