#pragma once

// All that the kernels use beyond CUDA's built-in names. emulation/hardware.h has the same for
// the host.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include "ops/cuda/runtime.h"

namespace opjury::ops::cuda {

using F16 = __half;
using BF16 = __nv_bfloat16;

template <class T>
__device__ __forceinline__ T& shared_memory() {
  extern __shared__ __align__(128) unsigned char dynamic_shared_memory[];
  return *reinterpret_cast<T*>(dynamic_shared_memory);
}

// The same address in global memory. With its origin hidden, adding a 32-bit offset to it takes
// one instruction, where nvcc would otherwise redo the whole 64-bit sum.
template <class T>
__device__ __forceinline__ const T* opaque(const T* address) {
  size_t global = __cvta_generic_to_global(address);
  asm("" : "+l"(global));
  return static_cast<const T*>(__cvta_global_to_generic(global));
}

// The hardware traps by itself.
__device__ __forceinline__ void require_alignment(const void*, int) {}

// Starts a copy from global to shared memory. Unless `reads`, it writes zeros.
template <int kBytes>
__device__ __forceinline__ void copy_async(void* to, const void* from, bool reads = true) {
  const auto shared = static_cast<uint32_t>(__cvta_generic_to_shared(to));
  const size_t global = __cvta_generic_to_global(from);
  const int read_bytes = reads ? kBytes : 0;
  // Only the widest copies can pass the L1 cache by.
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared), "l"(global),
                 "r"(read_bytes));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared), "l"(global),
                 "n"(kBytes), "r"(read_bytes));
  }
}

// Makes a group of this thread's copies since the last one.
__device__ __forceinline__ void commit_copies() { asm volatile("cp.async.commit_group;"); }

// Waits for all of this thread's groups but the latest kPending.
template <int kPending>
__device__ __forceinline__ void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

template <class Argument>
void launch(void (*kernel)(Argument), const Grid& grid, const Argument& argument, Stream stream) {
  launch_kernel(reinterpret_cast<const void*>(kernel), grid, &argument, stream);
}

}  // namespace opjury::ops::cuda
