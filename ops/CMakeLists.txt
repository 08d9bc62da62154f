# The plain types: all of ops/ that the oracles and reports may use.
opjury_library(opjury_types call.cpp dtype.cpp layout.cpp tensor.cpp text.cpp)
target_link_libraries(opjury_types PRIVATE fmt::fmt)

opjury_library(opjury_infer
  infer/adaptive_avg_pool.cpp
  infer/concat.cpp
  infer/conv.cpp
  infer/elementwise.cpp
  infer/gemm.cpp
  infer/index_select.cpp
  infer/linalg.cpp
  infer/pool.cpp
  infer/reduce.cpp
  infer/reflection_pad.cpp
  infer/reshape.cpp
  infer/rules.cpp
  infer/spatial.cpp)
target_link_libraries(opjury_infer PUBLIC opjury_types PRIVATE fmt::fmt)

add_subdirectory(cpu)

opjury_library(opjury_ops operators.cpp ops.cpp run.cpp)
target_link_libraries(opjury_ops PUBLIC opjury_types PRIVATE opjury_infer opjury_cpu fmt::fmt)
add_library(opjury::ops ALIAS opjury_ops)
