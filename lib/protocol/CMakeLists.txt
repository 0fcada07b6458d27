space_library(protocol LIBS common)
