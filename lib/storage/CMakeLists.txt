space_library(storage LIBS common btrfsutil)
