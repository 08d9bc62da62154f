list(APPEND sources
  bench/benchmark.cpp)
