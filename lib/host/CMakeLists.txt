space_library(host LIBS common)
