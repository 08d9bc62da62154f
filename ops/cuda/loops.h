#pragma once

// The host's side of a Walk: choosing the order of the axes and the width of a step.

#include <initializer_list>
#include <vector>

#include "ops/cuda/device/walk.h"
#include "ops/error.h"
#include "ops/layout.h"

namespace opjury::ops::cuda {

struct Loop {
  int64_t size = 1;
  Offsets strides{};

  bool operator==(const Loop&) const = default;
};
using Loops = std::vector<Loop>;

// One loop for each axis. Empty strides are zeros.
Loops loops_over(const Dims& shape, const Dims& first, const Dims& second = {},
                 const Dims& third = {});

// The same elements in the fewest loops, but at least one, by rising stride in the first tensor.
Loops simplified(Loops loops);

// Whether the first `tensors` can take steps of `width` consecutive, aligned elements.
bool has_vectors(const Loops& loops, int tensors, int64_t width);

bool are_aligned(std::initializer_list<const void*> addresses, int64_t bytes = kVectorBytes);

// For simplified loops.
template <int kAxes = kMostAxes>
WalkOf<kAxes> walk_of(const Loops& loops, int width = 1) {
  if (loops.size() > kAxes) throw Unsupported("a CUDA kernel takes 32 axes of sizes above 1");
  WalkOf<kAxes> walk{.steps = 1, .row = loops[0].size, .width = width};
  for (Loop loop : loops) {
    if (walk.rank == 0) {
      loop.size = parts_of(loop.size, width);
      for (int64_t& stride : loop.strides) stride *= width;
    }
    walk.steps *= loop.size;
    walk.axes[walk.rank++] = {Divisor(std::max<int64_t>(loop.size, 1)), loop.strides};
  }
  return walk;
}

}  // namespace opjury::ops::cuda
