# Only the headers are needed. The library is loaded when the target starts.
if(OPJURY_CUDA)
  find_path(OPJURY_CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS}
    DOC "Where the headers of cuDNN 9 are")
endif()
if(NOT OPJURY_CUDA OR NOT OPJURY_CUDNN_INCLUDE_DIR)
  opjury_library(opjury_cudnn absent.cpp)
  return()
endif()

opjury_library(opjury_cudnn conv.cpp cudnn.cpp elementwise.cpp library.cpp pool.cpp translation.cpp)
target_include_directories(opjury_cudnn SYSTEM PRIVATE
  ${OPJURY_CUDNN_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(opjury_cudnn PRIVATE opjury_naive ${CMAKE_DL_LIBS})
