// The emulation must catch the faults that it is trusted to.

#include <gtest/gtest.h>

#include "ops/cuda/device/numbers.cuh"

namespace opjury::ops::cuda {
namespace {

constexpr int kThreads = 64;
using Floats = float[kThreads];
constexpr Grid kOneBlock{1, kThreads, sizeof(Floats)};

// Whether every thread read what its neighbour wrote.
bool passes_values_on(bool backwards, bool has_barrier) {
  emulation::runs_backwards = backwards;
  bool is_right = true;
  emulation::run_grid(kOneBlock, [&] {
    Floats& shared = shared_memory<Floats>();
    shared[threadIdx.x] = 1;
    if (has_barrier) __syncthreads();
    if (threadIdx.x > 0 && shared[threadIdx.x - 1] != 1) is_right = false;
  });
  return is_right;
}

TEST(Emulation, AMissingBarrierShowsInOneOfTheOrders) {
  EXPECT_TRUE(passes_values_on(false, true) && passes_values_on(true, true));
  EXPECT_FALSE(passes_values_on(false, false) && passes_values_on(true, false));
}

TEST(Emulation, ACopyArrivesOnlyOnceItsGroupIsAwaited) {
  const float source = 5;
  emulation::run_grid(kOneBlock, [&] {
    float& target = shared_memory<Floats>()[threadIdx.x];
    copy_async<4>(&target, &source);
    commit_copies();
    await_copies<1>();
    EXPECT_TRUE(is_nan(target));
    await_copies<0>();
    EXPECT_EQ(target, 5);
  });
}

TEST(EmulationDeathTest, EndsAKernelThatBreaksARule) {
  const auto expect_end = [](const Grid& grid, void (*kernel)(), const char* message) {
    EXPECT_DEATH(emulation::run_grid(grid, kernel), message);
  };
  expect_end(
      kOneBlock, [] { load<4>(&shared_memory<Floats>()[1]); }, "misaligned");
  expect_end(
      kOneBlock, [] { threadIdx.x < 5 ? __syncthreads() : void(); }, "reached a barrier");
  expect_end(
      kOneBlock, [] { threadIdx.x < 5 ? void(__shfl_down_sync(~0U, 1, 1)) : void(); },
      "reached a shuffle");
  expect_end(
      {1, kThreads, 4}, [] { shared_memory<Floats>(); }, "more shared memory");
  expect_end(
      {0, kThreads}, [] {}, "blocks");
  expect_end(
      {1, 2048}, [] {}, "warps");
}

}  // namespace
}  // namespace opjury::ops::cuda
