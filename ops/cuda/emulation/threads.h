#pragma once

// Runs a grid on the host: blocks one after another, and a block's threads as fibers, each as far
// as it can go before the next starts. What CUDA forbids ends the process with a message.

#include <cstddef>
#include <functional>

#include "ops/cuda/runtime.h"

namespace opjury::ops::cuda::emulation {

struct Index {
  unsigned x;
};
inline Index thread_index;
inline Index block_index;
inline Index block_size;
inline Index grid_size;

// Whether blocks and threads run from the last to the first. A missing barrier shows as a wrong
// value in one order or the other.
inline bool runs_backwards = false;

[[noreturn]] void fail(const char* reason);

void run_grid(const Grid& grid, const std::function<void()>& kernel);

// It starts as NaNs in each block. `bytes` must have been asked for in the launch.
void* shared_bytes(size_t bytes);

// Waits for the block at the barrier of this line, and gives whether any thread passed true.
bool meet_block(bool vote, int line);

// Waits for the warp, and gives the value of the lane so far above, or this one's if there is none.
uint64_t shuffle_down(uint64_t value, int distance);

// As late as the hardware may: a copy's target holds NaNs until its thread waits for its group.
// Without a source it writes zeros.
void start_copy(void* to, const void* from, int bytes);
void close_copy_group();
void finish_copy_groups(int pending);

}  // namespace opjury::ops::cuda::emulation
