space_library(aws LIBS common gateway PACKAGES libcurl)
