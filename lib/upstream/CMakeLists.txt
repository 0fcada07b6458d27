space_library(upstream LIBS common storage PACKAGES libarchive)
