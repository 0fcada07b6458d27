space_library(gateway LIBS common)
