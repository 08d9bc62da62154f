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
  onednn/cost.cpp
  onednn/elementwise.cpp
  onednn/gemm.cpp
  onednn/onednn.cpp
  onednn/operands.cpp
  onednn/pool.cpp
  onednn/primitives.cpp
  onednn/process.cpp
  onednn/reduce.cpp
  onednn/reproducer.cpp
  onednn/steps.cpp
  onednn/translation.cpp
  onednn/variant.cpp)
target_link_libraries(opjury_onednn PUBLIC opjury_naive PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX)
# conda-forge's build needs the newer libstdc++ that lies beside it.
target_link_options(opjury_onednn INTERFACE -L$<TARGET_FILE_DIR:DNNL::dnnl>)

# The yardstick for the cost of judging oneDNN: see onednn/bare_loop/compare.
find_package(nlohmann_json REQUIRED)
add_executable(bare_loop EXCLUDE_FROM_ALL onednn/bare_loop/bare_loop.cpp)
opjury_configure(bare_loop)
target_link_libraries(bare_loop PRIVATE DNNL::dnnl nlohmann_json::nlohmann_json)
target_link_options(bare_loop PRIVATE -L$<TARGET_FILE_DIR:DNNL::dnnl>)
