include(${CMAKE_CURRENT_LIST_DIR}/opjury-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/conformance.cmake)
