add_library(opjury_cpu INTERFACE)
