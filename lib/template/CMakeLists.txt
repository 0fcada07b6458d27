space_library(template LIBS common digest host sandbox storage)
