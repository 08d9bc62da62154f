# A project that uses opjury: the library, a plugin with a conformance test, and the assertion.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)

set(OPJURY_GIT_URL "" CACHE STRING "Fetch opjury from here, instead of finding it installed")
set(OPJURY_GIT_TAG main CACHE STRING "The branch, tag or commit to fetch")
if(OPJURY_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(opjury GIT_REPOSITORY ${OPJURY_GIT_URL} GIT_TAG ${OPJURY_GIT_TAG})
  FetchContent_MakeAvailable(opjury)
elseif(NOT TARGET opjury::ops)
  find_package(opjury REQUIRED)
endif()
find_package(GTest REQUIRED)
enable_testing()

add_executable(library_example ../library.cpp)
target_link_libraries(library_example PRIVATE opjury::ops)
add_test(NAME library_example COMMAND library_example)
set_tests_properties(library_example PROPERTIES
  PASS_REGULAR_EXPRESSION "strides .192,1,24,3., peaks 1458 1467 1476")

add_library(avg_pool_plugin MODULE ../avg_pool_plugin.c)
target_link_libraries(avg_pool_plugin PRIVATE opjury::plugin)
opjury_add_conformance_test(NAME avg_pool_conformance PLUGIN avg_pool_plugin ARGS --op avg_pool)
# This plugin has a fault on purpose. Leave this line out for one of your own.
set_tests_properties(avg_pool_conformance PROPERTIES
  PASS_REGULAR_EXPRESSION "wrong_value in avg_pool.*ceil_mode, count_include_pad")

add_library(rms_norm_plugin MODULE ../rms_norm_plugin.c)
target_link_libraries(rms_norm_plugin PRIVATE opjury::plugin m)
opjury_add_conformance_test(NAME rms_norm_conformance PLUGIN rms_norm_plugin)

add_executable(kernel_test kernel_test.cpp)
target_link_libraries(kernel_test PRIVATE opjury::fuzz GTest::gtest_main)
add_test(NAME kernel_test COMMAND kernel_test)
