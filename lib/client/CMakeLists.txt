space_library(client LIBS common protocol sandbox vmm)
