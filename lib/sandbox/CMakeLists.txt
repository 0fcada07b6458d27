space_library(sandbox LIBS common storage)
