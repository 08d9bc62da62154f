find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Eigen3 REQUIRED NO_MODULE)

opjury_library(opjury_cpu
  vector/primitives.cpp
  eigh.cpp
  inverse.cpp
  conv.cpp
  copy.cpp
  elementwise.cpp
  gemm.cpp
  gemm_dots.cpp
  index_select.cpp
  loops.cpp
  machine.cpp
  matrices.cpp
  memory.cpp
  movement.cpp
  pool.cpp
  reduce.cpp
  tasks.cpp
  var_mean.cpp
  window/across_channels.cpp
  window/across_columns.cpp
  window/across_filters.cpp
  window/across_groups.cpp
  window/across_pixels.cpp
  window/axis.cpp
  window/drivers.cpp
  window/max_i64.cpp
  window/planes.cpp
  window/problem.cpp
  window/separable.cpp
  window/tiles.cpp
  window/winograd.cpp)
target_link_libraries(opjury_cpu
  PUBLIC opjury_types
  PRIVATE opjury_infer hwy::hwy OpenMP::OpenMP_CXX Eigen3::Eigen)

# Threads are the Context's to give, not Eigen's to take.
target_compile_definitions(opjury_cpu PRIVATE EIGEN_DONT_PARALLELIZE)

# Highway's file includes itself, and Eigen's are slow enough to be worth a core each.
set_source_files_properties(vector/primitives.cpp eigh.cpp inverse.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

opjury_test(cpu_test SOURCES cpu_test.cpp LIBRARIES opjury_ops opjury_cpu)
