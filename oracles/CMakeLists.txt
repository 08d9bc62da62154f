find_package(hwy REQUIRED)
opjury_sources(sources naive)
opjury_library(opjury_naive reference.cpp values.cpp ${sources})
target_link_libraries(opjury_naive PUBLIC opjury_types fmt::fmt PRIVATE hwy::hwy)
# Highway's file includes itself.
set_source_files_properties(naive/blocked_sums.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

find_package(Eigen3 REQUIRED NO_MODULE)
opjury_sources(sources balls composed)
opjury_library(opjury_balls ${sources})
target_link_libraries(opjury_balls PUBLIC opjury_naive PRIVATE Eigen3::Eigen)
target_compile_definitions(opjury_balls PRIVATE EIGEN_DONT_PARALLELIZE)
# Eigen is slow to compile, and only this file has it.
set_source_files_properties(balls/products.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

find_package(OpenMP REQUIRED COMPONENTS CXX)
opjury_sources(sources onednn)
opjury_library(opjury_onednn ${sources})
target_link_libraries(opjury_onednn PUBLIC opjury_naive PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX)
# conda-forge's build needs the newer libstdc++ that lies beside it.
target_link_options(opjury_onednn INTERFACE -L$<TARGET_FILE_DIR:DNNL::dnnl>)

opjury_test(balls_test SOURCES balls/balls_test.cpp LIBRARIES opjury_balls)
