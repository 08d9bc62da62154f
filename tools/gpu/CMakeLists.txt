# The tests of the code for GPUs.

add_executable(opjury_emulated emulated_main.cpp)
opjury_configure(opjury_emulated)
target_link_libraries(opjury_emulated PRIVATE opjury_cuda_emulation opjury_harness)

add_library(device_tests OBJECT device_test.cpp)
opjury_configure(device_tests)
target_link_libraries(device_tests PUBLIC opjury_harness GTest::gmock)
target_compile_options(device_tests PRIVATE -O0)
opjury_test(gpu_test LIBRARIES device_tests)
add_executable(emulated_gpu_test)
opjury_configure(emulated_gpu_test)
target_link_libraries(emulated_gpu_test PRIVATE opjury_cuda_emulation device_tests GTest::gtest_main)
gtest_discover_tests(emulated_gpu_test TEST_PREFIX emulated. DISCOVERY_MODE PRE_TEST)

add_library(timer OBJECT timer.cpp)
opjury_configure(timer)
target_link_libraries(timer PUBLIC opjury_harness)
add_executable(gpu_timer)
opjury_configure(gpu_timer)
target_link_libraries(gpu_timer PRIVATE timer)
add_executable(emulated_gpu_timer)
opjury_configure(emulated_gpu_timer)
target_link_libraries(emulated_gpu_timer PRIVATE opjury_cuda_emulation timer)

add_library(cuda_abs_plugin MODULE cuda_abs_plugin.c)
opjury_configure(cuda_abs_plugin)
target_link_libraries(cuda_abs_plugin PRIVATE opjury::plugin ${CMAKE_DL_LIBS})
set_target_properties(cuda_abs_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)

find_library(OPJURY_CUDNN_LIBRARY cudnn_cnn HINTS ${CUDAToolkit_LIBRARY_DIR})
if(OPJURY_CUDNN_INCLUDE_DIR AND OPJURY_CUDNN_LIBRARY)
  cmake_path(GET OPJURY_CUDNN_LIBRARY PARENT_PATH folder)
  add_library(host_cudnn MODULE host_cudnn.cpp)
  opjury_configure(host_cudnn)
  target_include_directories(host_cudnn SYSTEM PRIVATE
    ${OPJURY_CUDNN_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  target_link_directories(host_cudnn PRIVATE ${folder})
  target_link_libraries(host_cudnn PRIVATE opjury::ops cudnn_cnn cudnn_ops cudnn_graph)
  set_target_properties(host_cudnn PROPERTIES OUTPUT_NAME cudnn SUFFIX .so.9
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
endif()
