list(APPEND sources
  bench/benchmark.cpp
  bench/peaks.cpp)
list(APPEND private_libraries opjury_cpu)
