space_library(vmm LIBS common sandbox host protocol PACKAGES libseccomp)
