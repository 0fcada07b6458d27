space_library(creation LIBS machine template)
