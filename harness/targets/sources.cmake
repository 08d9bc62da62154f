list(APPEND sources
  targets/cpu.cpp
  targets/cpu_api.cpp
  targets/launch.cpp
  targets/naive.cpp
  targets/onednn.cpp
  targets/target.cpp)
list(APPEND private_libraries opjury_onednn)
