opjury_sources(sources naive)
opjury_library(opjury_naive values.cpp ${sources})
target_link_libraries(opjury_naive PUBLIC opjury_types fmt::fmt)

find_package(OpenMP REQUIRED COMPONENTS CXX)
opjury_sources(sources onednn)
opjury_library(opjury_onednn ${sources})
target_link_libraries(opjury_onednn PUBLIC opjury_naive PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX)
# conda-forge's build needs the newer libstdc++ that lies beside it.
target_link_options(opjury_onednn INTERFACE -L$<TARGET_FILE_DIR:DNNL::dnnl>)
