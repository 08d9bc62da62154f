#pragma once

#include <string>
#include <vector>

#include "ops/tensor.h"

// A cudaStream_t points to one.
struct CUstream_st;

namespace opjury::ops {

// How an operator runs. Only `winograd` and `flush_to_zero` change a result by more than the order
// of rounding.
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
  // On the CPU, a 2-D conv with a 3x3 kernel, one group, and strides and dilations of 1 takes
  // Winograd's algorithm. With many channels it is faster. It rounds more, and spreads a NaN or an
  // infinity to the outputs nearby.
  bool winograd = false;
  // On the CPU, conv, conv_transpose and gemm in bf16 may use the instructions for that dtype,
  // which treat subnormal inputs, sums and outputs as 0. `instruction_set` may then also be one of
  // bf16_instruction_sets().
  bool flush_to_zero = false;
};

// The instruction sets that this CPU has and the kernels were built for, best first.
std::vector<std::string> instruction_sets();

// Those of "amx" and "avx512_bf16" that this CPU has, and then a slow, portable model of each for
// tests. Like `flush_to_zero`, this asks Linux to let the process use AMX.
std::vector<std::string> bf16_instruction_sets();

}  // namespace opjury::ops
