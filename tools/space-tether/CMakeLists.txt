space_helper(space-tether LIBS sandbox)
