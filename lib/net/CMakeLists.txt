space_library(net LIBS common PACKAGES libmnl)
