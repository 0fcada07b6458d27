space_library(digest LIBS common PACKAGES nettle)
