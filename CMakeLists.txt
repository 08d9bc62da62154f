cmake_minimum_required(VERSION 3.22)
project(opjury VERSION 0.1.0 LANGUAGES C CXX)

option(OPJURY_BUILD_HARNESS "Build the opjury program, not only the ops library" ON)
option(OPJURY_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(OPJURY_WERROR "Treat compiler warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/targets.cmake)

find_package(fmt REQUIRED)
if(OPJURY_BUILD_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
endif()

add_subdirectory(ops)
if(OPJURY_BUILD_HARNESS)
  add_subdirectory(oracles)
  add_subdirectory(reports)
  add_subdirectory(harness)
endif()
