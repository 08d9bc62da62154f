list(APPEND sources
  targets/cpu.cpp
  targets/cpu_api.cpp
  targets/cuda.cpp
  targets/cudnn.cpp
  targets/gpu_target.cpp
  targets/launch.cpp
  targets/naive.cpp
  targets/onednn.cpp
  targets/target.cpp)
list(APPEND private_libraries opjury_cuda opjury_cudnn opjury_onednn)
