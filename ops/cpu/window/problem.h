#pragma once

// One description for every convolution and pool.

#include <optional>

#include "ops/cpu/machine.h"
#include "ops/cpu/window/axis.h"

namespace opjury::ops::cpu {

enum class WindowOp : uint8_t { convolve, average, maximum };

// Strides of weights seen as [group][filter][channel][tap], and where the bias starts among them.
struct PackedLayout {
  int64_t group;
  int64_t filter;
  int64_t channel;
  int64_t tap;
  int64_t bias;
};

// A convolution's weights and bias where the caller has them. Only preparation may read these.
struct Filters {
  Address weights;
  int64_t group_stride = 0;
  int64_t filter_stride = 0;
  int64_t channel_stride = 0;
  PixelDims kernel{1, 1, 1, 1};
  PixelDims tap_strides{};
  std::optional<Address> bias;
  int64_t bias_stride = 0;

  int64_t taps() const { return kernel[kDepth] * kernel[kHeight] * kernel[kWidth]; }

  // For a packed form with the taps in row-major order, `pitch` apart: their strides in it, and
  // the loops that copy them there.
  PixelDims packed_strides(int64_t pitch) const;
  LoopNest packing_loops(int64_t pitch) const;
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
  // Max pooling's second output.
  std::optional<Image> indices{};

  // For an axis that a driver's estimate has found to be regular.
  WindowAxis regular_axis(int axis) const { return axes[axis].regular.value_or(WindowAxis{}); }

  // The strides of an index into one channel of X.
  PixelDims index_strides() const {
    return {0, axes[kHeight].inputs * axes[kWidth].inputs, axes[kWidth].inputs, 1};
  }

  // What an average multiplies its sum by. A window with no input gives 0.
  double average_scale(double counted) const {
    return 1 / (divisor_override ? static_cast<double>(*divisor_override) : std::max(counted, 1.0));
  }

  // Fills `packed`, with zeros where there is no weight or bias.
  void pack_filters(const Primitives& isa, const Buffer& packed, const PackedLayout& layout) const;
};

}  // namespace opjury::ops::cpu
