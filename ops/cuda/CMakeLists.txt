if(NOT OPJURY_CUDA)
  opjury_library(opjury_cuda absent.cpp tensor.cpp)
  target_link_libraries(opjury_cuda PUBLIC opjury_types)
  return()
endif()

# A command, and not CMake's CUDA language: that knows C++20 only from 3.25.2 on, and would put a
# file that clang-tidy cannot parse among the compile commands.
set(OPJURY_CUDA_ARCHITECTURES 80 90 CACHE STRING
  "The GPUs to compile for. Later ones compile the last one's PTX")
list(GET OPJURY_CUDA_ARCHITECTURES -1 newest)
list(TRANSFORM OPJURY_CUDA_ARCHITECTURES REPLACE ".+" "-gencode=arch=compute_\\0,code=sm_\\0"
  OUTPUT_VARIABLE architectures)
set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.o)
add_custom_command(OUTPUT ${kernels}
  COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE}
          -std=c++20 -O2 --expt-relaxed-constexpr -Xfatbin=-compress-all -Xcompiler=-fPIC -Xptxas=-warn-spills
          ${architectures} -gencode=arch=compute_${newest},code=compute_${newest}
          $<$<BOOL:${OPJURY_WERROR}>:-Werror=all-warnings> -I${PROJECT_SOURCE_DIR}
          -MD -MF ${kernels}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/device/kernels.cu -o ${kernels}
  DEPENDS device/kernels.cu
  DEPFILE ${kernels}.d
  COMMENT "Building the CUDA kernels"
  COMMAND_EXPAND_LISTS VERBATIM)

# The static runtime loads the driver at its first call, so a program starts without one.
opjury_library(opjury_cuda_device runtime.cpp)
target_sources(opjury_cuda_device PRIVATE ${kernels})
target_link_libraries(opjury_cuda_device PRIVATE CUDA::cudart_static fmt::fmt)

opjury_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
list(FILTER sources EXCLUDE REGEX "^(emulation/|absent|runtime)")
opjury_library(opjury_cuda ${sources})
target_link_libraries(opjury_cuda PUBLIC opjury_types PRIVATE opjury_cuda_device opjury_infer fmt::fmt)

if(NOT OPJURY_BUILD_TESTS)
  return()
endif()

# A program that links these objects takes nothing from opjury_cuda_device's archive.
add_library(opjury_cuda_emulation OBJECT
  emulation/kernels.cpp emulation/runtime.cpp emulation/threads.cpp)
opjury_configure(opjury_cuda_emulation)
# Fibers jump between stacks, which a fortified longjmp takes for an error.
target_compile_options(opjury_cuda_emulation
  PRIVATE -U_FORTIFY_SOURCE
  PUBLIC -fno-strict-aliasing -Wno-unknown-pragmas)
set_target_properties(opjury_cuda_emulation PROPERTIES UNITY_BUILD OFF)

opjury_test(cuda_test
  SOURCES arithmetic_test.cpp emulation/emulation_test.cpp
  LIBRARIES opjury_cuda_emulation opjury_cuda)
