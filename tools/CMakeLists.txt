# What only opjury's developers run.
add_executable(select_suite suite/select_suite.cpp suite/coverage.cpp)
opjury_configure(select_suite)
target_link_libraries(select_suite PRIVATE opjury_harness)
opjury_test(suite_test SOURCES suite/suite_test.cpp suite/coverage.cpp LIBRARIES opjury_harness)

if(OPJURY_CUDA)
  add_subdirectory(gpu)
endif()
