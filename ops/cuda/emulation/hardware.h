#pragma once

// CUDA's built-in names and device/hardware.cuh, for a host compiler.

#include <cmath>
#include <cstring>

#include "ops/cuda/emulation/threads.h"
#include "ops/cuda/emulation/wmma.h"
#include "ops/float16.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's
#define __global__
#define __device__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)

namespace opjury::ops::cuda {

inline const emulation::Index& threadIdx = emulation::thread_index;
inline const emulation::Index& blockIdx = emulation::block_index;
inline const emulation::Index& blockDim = emulation::block_size;
inline const emulation::Index& gridDim = emulation::grid_size;

struct alignas(16) uint4 {
  uint32_t x, y, z, w;
};

inline void __syncthreads(int line = __builtin_LINE()) { emulation::meet_block(false, line); }
inline int __syncthreads_or(bool vote, int line = __builtin_LINE()) {
  return emulation::meet_block(vote, line) ? 1 : 0;
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, int distance) {
  if (mask != 0xFFFFFFFFU) emulation::fail("only shuffles of whole warps are emulated");
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = emulation::shuffle_down(bits, distance);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}
// NOLINTEND(bugprone-reserved-identifier)

inline void atomicMin(unsigned long long* address, unsigned long long value) {
  if (value < *address) *address = value;
}

using F16 = Half;
using BF16 = BFloat16;

template <class T>
T& shared_memory() {
  return *static_cast<T*>(emulation::shared_bytes(sizeof(T)));
}

template <class T>
const T* opaque(const T* address) {
  return address;
}

inline void require_alignment(const void* address, int bytes) {
  if (reinterpret_cast<uintptr_t>(address) % bytes != 0) emulation::fail("a misaligned access");
}

template <int kBytes>
void copy_async(void* to, const void* from, bool reads = true) {
  require_alignment(to, kBytes);
  require_alignment(from, kBytes);
  emulation::start_copy(to, reads ? from : nullptr, kBytes);
}

inline void commit_copies() { emulation::close_copy_group(); }

template <int kPending>
void await_copies() {
  emulation::finish_copy_groups(kPending);
}

template <class Argument>
void launch(void (*kernel)(Argument), const Grid& grid, const Argument& argument, Stream) {
  static_assert(sizeof argument <= 4096 && std::is_trivially_copyable_v<Argument>);
  emulation::run_grid(grid, [&] { kernel(argument); });
}

}  // namespace opjury::ops::cuda
