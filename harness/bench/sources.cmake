list(APPEND sources
  bench/benchmark.cpp
  bench/peaks.cpp
  bench/timed_target.cpp)
list(APPEND private_libraries opjury_cpu)
