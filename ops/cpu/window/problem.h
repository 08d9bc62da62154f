#pragma once

// One description for every convolution and pool.

#include <optional>

#include "ops/cpu/machine.h"
#include "ops/cpu/window/axis.h"

namespace opjury::ops::cpu {

enum class WindowOp : uint8_t { convolve, average, maximum };

// Strides of weights seen as [group][filter][channel][tap], and where they and the bias start.
struct PackedLayout {
  int64_t group;
  int64_t filter;
  int64_t channel;
  PixelDims taps;
  int64_t first_weight = 0;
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

  // The taps' strides in a packed form that has them in row-major order, `pitch` apart.
  PixelDims packed_strides(int64_t pitch) const;
  // The loops that copy the taps to a packed form.
  LoopNest packing_loops(const PixelDims& packed) const;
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

  // Joins the last two axes of a convolution for as long as each output on them reads only the
  // input at its own place, and they step through both images as one.
  void merge_pointwise_axes();
  // Whether that has left one such axis, contiguous in the input, and no other.
  bool is_pointwise_row() const;
  // Whether the input and output together are too large to stay in the L2 cache.
  bool outgrows_cache() const;
  // Each phase of a transposed convolution has weights of its own, and needs pixels of a tile to
  // use them. At most 8 count.
  int64_t phases() const;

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

// Fetches `elements` from `start` on while `vectors` of the output are computed. A stream that is
// mostly gaps is left alone.
Stream stream_of(Address start, int64_t elements, int64_t vectors);

}  // namespace opjury::ops::cpu
