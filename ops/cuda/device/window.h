#pragma once

// Convolutions and pools of any size and layout, with a thread for each output element.

#include "ops/cuda/device/walk.h"
#include "ops/cuda/runtime.h"
#include "ops/dtype.h"

namespace opjury::ops::cuda {

inline constexpr int kSpatialAxes = 3;

// [N, C, D, H, W], with strides in elements. An axis of size 1, or one that the tensor lacks, has
// stride 0.
struct Image {
  void* data = nullptr;
  int64_t batch = 0;
  int64_t channel = 0;
  Offsets spatial{};

  // Whether neighbouring threads do best to take neighbouring channels.
  constexpr bool has_inner_channels() const {
    for (int64_t stride : spatial) {
      if (stride != 0 && stride < channel) return false;
    }
    return channel != 0;
  }
};

// The taps of one output that fall inside the input: `count` of them, evenly spaced.
struct Taps {
  int64_t count = 0;
  int64_t first_input = 0;
  int64_t input_step = 1;
  int64_t first_weight = 0;
  int64_t weight_step = 1;
};

enum class Sliding : uint8_t { forward, transposed, adaptive };

// A WindowAxis, with its arithmetic.
struct Slide {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;
  // Of the stride and the dilation, for a transposed axis.
  int64_t common_factor = 1;

  constexpr Taps forward_taps(int64_t position) const {
    const int64_t start = position * stride - pad_begin;
    const int64_t first = parts_of(-start, dilation);
    const int64_t end = std::min(kernel, parts_of(input - start, dilation));
    if (first >= end) return {};
    return {end - first, start + first * dilation, dilation, first};
  }

  // Tap k comes from input (place - k * dilation) / stride, where that is whole.
  constexpr Taps transposed_taps(int64_t position) const {
    const int64_t place = position + pad_begin;
    const int64_t end = std::min(kernel, place / dilation + 1);
    int64_t first = parts_of(place - (input - 1) * stride, dilation);
    while (first < end && (place - first * dilation) % stride != 0) ++first;
    if (first >= end) return {};
    const int64_t step = stride / common_factor;
    return {parts_of(end - first, step), (place - first * dilation) / stride,
            -(dilation / common_factor), first, step};
  }

  constexpr Taps adaptive_taps(int64_t position) const {
    const __uint128_t start = static_cast<__uint128_t>(position) * input;
    const auto first = static_cast<int64_t>(start / output);
    const auto excess = static_cast<uint64_t>(start - static_cast<__uint128_t>(first) * output);
    return {static_cast<int64_t>((excess + input - 1) / output + 1), first};
  }

  constexpr int64_t taps_inside_padding(int64_t position) const {
    return std::min(kernel, parts_of(input + pad_begin + pad_end - position * stride, dilation));
  }
};

enum class WindowOp : uint8_t { convolve, maximum, average };

struct Window {
  WindowOp op = WindowOp::convolve;
  Sliding sliding = Sliding::forward;
  DType dtype = DType::f32;
  int64_t batch = 1;
  int64_t groups = 1;
  // In each group. A pool has a group for each channel.
  int64_t channels = 1;
  int64_t filters = 1;
  Slide axes[kSpatialAxes];
  Image x;
  Image y;

  // W, with filters in the place of the batch. B is dense, if there is one.
  Image weights;
  int64_t weights_group_stride = 0;
  const void* bias = nullptr;

  Image indices;  // if they have data
  bool counts_padding = false;
  int64_t divisor = 0;  // 0 to count the taps

  constexpr int64_t outputs() const {
    return batch * groups * filters * axes[0].output * axes[1].output * axes[2].output;
  }
};
void launch(const Window& window, Stream stream);

}  // namespace opjury::ops::cuda
