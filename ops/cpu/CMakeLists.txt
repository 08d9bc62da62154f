find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Eigen3 REQUIRED NO_MODULE)

opjury_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
opjury_library(opjury_cpu ${sources})
target_link_libraries(opjury_cpu
  PUBLIC opjury_types
  PRIVATE opjury_infer hwy::hwy OpenMP::OpenMP_CXX Eigen3::Eigen)

# Threads are the Context's to give, not Eigen's to take.
target_compile_definitions(opjury_cpu PRIVATE EIGEN_DONT_PARALLELIZE)

# Highway's file includes itself, and the others are slow enough to be worth a core each.
set_source_files_properties(vector/primitives.cpp pairs/x86.cpp eigh.cpp inverse.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

opjury_test(cpu_test SOURCES cpu_test.cpp LIBRARIES opjury_ops opjury_cpu)
