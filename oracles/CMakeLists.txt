opjury_library(opjury_naive
  values.cpp
  naive/bernoulli.cpp
  naive/bounds.cpp
  naive/checks.cpp
  naive/concat.cpp
  naive/conv.cpp
  naive/eigh.cpp
  naive/elementwise.cpp
  naive/gemm.cpp
  naive/index_select.cpp
  naive/inverse.cpp
  naive/matrix.cpp
  naive/naive.cpp
  naive/pool.cpp
  naive/reduce.cpp
  naive/reflection_pad.cpp
  naive/reshape.cpp
  naive/var_mean.cpp
  naive/windows.cpp)
target_link_libraries(opjury_naive PUBLIC opjury_types fmt::fmt)

find_package(OpenMP REQUIRED COMPONENTS CXX)
opjury_library(opjury_onednn
  onednn/concat.cpp
  onednn/conv.cpp
  onednn/elementwise.cpp
  onednn/gemm.cpp
  onednn/onednn.cpp
  onednn/pool.cpp
  onednn/primitives.cpp
  onednn/reduce.cpp
  onednn/reproducer.cpp
  onednn/translation.cpp)
target_link_libraries(opjury_onednn PUBLIC opjury_naive PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX)
# conda-forge's build needs the newer libstdc++ that lies beside it.
target_link_options(opjury_onednn INTERFACE -L$<TARGET_FILE_DIR:DNNL::dnnl>)
