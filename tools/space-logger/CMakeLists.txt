space_helper(space-logger STATIC LIBS common)
