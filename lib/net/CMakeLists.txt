space_library(net LIBS common policy PACKAGES libmnl)
