#pragma once

// The ways to run a sliding window. They differ in what the lanes of a vector hold.

#include <optional>

#include "ops/cpu/machine.h"
#include "ops/cpu/window/axis.h"

namespace opjury::ops::cpu {

// A convolution's weights and bias where the caller has them, seen as
// [group][filter][channel][taps].
struct Filters {
  Address weights;
  int64_t group_stride = 0;
  int64_t filter_stride = 0;
  int64_t channel_stride = 0;
  PixelDims kernel{1, 1, 1, 1};
  PixelDims tap_strides{};
  std::optional<Address> bias;
  int64_t bias_stride = 0;

  int64_t taps() const { return kernel[1] * kernel[2] * kernel[3]; }

  // For a packed form with the taps in row-major order, `pitch` apart: their strides in it, and
  // the loops that copy them there.
  PixelDims packed_strides(int64_t pitch) const {
    return {0, kernel[2] * kernel[3] * pitch, kernel[3] * pitch, pitch};
  }
  LoopNest packing_loops(int64_t pitch) const {
    LoopNest loops;
    for (int axis = 0; axis < kPixelAxes; ++axis)
      loops.push({kernel[axis], tap_strides[axis], packed_strides(pitch)[axis]});
    return loops;
  }
};

// A pool is a convolution without weights, each of whose groups is one channel.
struct SlidingProblem {
  WindowOp op;
  DType accumulator;
  SlidingAxes axes;
  Image x;
  Image y;
  int64_t groups;
  // In each group.
  int64_t channels = 1;
  int64_t filters = 1;
  Filters operands{};
  std::optional<int64_t> divisor_override{};

  // About how many input elements are combined into outputs, in all.
  double terms() const {
    auto count = static_cast<double>(groups * channels * filters);
    for (const SlidingAxis& axis : axes)
      count *= static_cast<double>(axis.outputs) *
               std::max(1.0, static_cast<double>(axis.window(axis.outputs / 2).taps));
    return count;
  }
};

// What an average multiplies its sum by. A window with no input gives 0.
inline double average_scale(double counted, std::optional<int64_t> divisor_override) {
  return 1 / (divisor_override ? static_cast<double>(*divisor_override) : std::max(counted, 1.0));
}

// Lanes hold the filters of a group: an implicit GEMM. It takes any convolution.
Kernel slide_across_filters(const Machine& machine, const SlidingProblem& problem);

// Lanes hold groups: for pools, depthwise convolutions and small groups. It takes any problem.
Kernel slide_across_groups(const Machine& machine, const SlidingProblem& problem);

// Max pooling without vectors, for any dtype. With `indices`, it writes a second output.
Kernel search_each_window(const Machine& machine, const SlidingProblem& problem,
                          const std::optional<Image>& indices);

}  // namespace opjury::ops::cpu
