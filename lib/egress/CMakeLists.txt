space_library(egress LIBS common gateway net policy sandbox)
