#pragma once

#include <string>
#include <vector>

#include "ops/tensor.h"

// A cudaStream_t points to one.
struct CUstream_st;

namespace opjury::ops {

// How an operator runs. None of it changes a result, beyond the order of rounding.
struct Context {
  // The most threads to use; 0 takes OpenMP's default.
  int threads = 0;
  // One of instruction_sets(); empty takes the best.
  std::string instruction_set{};
  // Splits even tiny problems into cache blocks and across threads, so that small tests reach the
  // code that large problems run.
  bool split_finely = false;
  // Where the outputs that an operator allocates come from.
  Allocator allocator{};
  // For tensors on a CUDA device: where the work is queued. Null is the default stream.
  CUstream_st* stream = nullptr;
  // Where a CUDA operator's scratch memory comes from; by default, the stream's pool. It must be
  // aligned to 16 bytes, and is released while work that uses it may still be queued.
  Allocator workspace{};
};

// The instruction sets that this CPU has and the kernels were built for, best first.
std::vector<std::string> instruction_sets();

}  // namespace opjury::ops
