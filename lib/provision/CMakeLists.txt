space_library(provision LIBS common storage PACKAGES libarchive)
