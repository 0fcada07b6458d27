space_library(policy LIBS common)
