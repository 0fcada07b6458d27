space_library(machine LIBS vmm storage)
