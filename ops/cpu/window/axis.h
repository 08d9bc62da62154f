#pragma once

// Which inputs each output reads, one axis at a time. Convolutions, transposed ones and all the
// pools differ only in this. Windows are clipped to the input, so that no padding is ever stored
// or computed, and no cost grows with a stride, dilation or pad.

#include <algorithm>
#include <array>
#include <functional>

#include "ops/cpu/loops.h"
#include "ops/cpu/memory.h"
#include "ops/infer/problems.h"

namespace opjury::ops::cpu {

// The taps of one output that fall inside the input. All fields are 0 where none does.
struct Window {
  int64_t first_input = 0;
  int64_t first_tap = 0;
  int64_t taps = 0;
  // This axis's factor of an average's divisor.
  int64_t counted = 0;
};

// The default is an axis of one element.
struct SlidingAxis {
  int64_t inputs = 1;
  int64_t outputs = 1;
  // Outputs this far apart have alike windows.
  int64_t period = 1;
  // From one tap of a window to the next, in the kernel and in the input.
  int64_t tap_step = 1;
  int64_t input_step = 1;
  int64_t most_taps = 1;
  // n neighbouring outputs read about n * pace + halo inputs.
  double pace = 1;
  double halo = 0;
  // Set where every window follows from these attributes as a convolution's does.
  std::optional<WindowAxis> regular = WindowAxis{};
  // The same for a transposed convolution.
  std::optional<WindowAxis> transposed{};
  std::function<Window(int64_t output)> window = [](int64_t output) {
    return Window{output, 0, 1, 1};
  };
};

// How many of the first `taps` multiples of `step` are below `limit`.
inline int64_t taps_below(int64_t limit, int64_t step, int64_t taps) {
  return limit <= 0 ? 0 : std::min(taps, (limit - 1) / step + 1);
}

// Of the positions `start + i * step` for i below `count`, those i that lie in [0, size).
inline Range steps_inside(int64_t start, int64_t step, int64_t count, int64_t size) {
  return {taps_below(-start, step, count), taps_below(size - start, step, count)};
}

// From a kernel's first tap to its last.
inline int64_t kernel_reach(const WindowAxis& axis) { return (axis.kernel - 1) * axis.dilation; }

SlidingAxis conv_axis(const WindowAxis& axis);
// A convolution's axis whose windows are not clipped, and so reach outside [0, inputs).
SlidingAxis padded_conv_axis(const WindowAxis& axis);
SlidingAxis transposed_conv_axis(const WindowAxis& axis);
SlidingAxis pool_axis(const WindowAxis& axis, bool count_include_pad);
SlidingAxis adaptive_pool_axis(const WindowAxis& axis);

// Outputs on one axis, a period apart, whose windows differ only by a steady shift.
struct Run {
  int64_t first_output;
  int64_t outputs;
  Window window;
  int64_t shift;
};

// Whether storing this axis's padding, and what lies between its taps, takes room in proportion
// to the tensors.
bool is_moderate(const WindowAxis& axis);
inline bool can_pad(const SlidingAxis& axis) { return axis.regular && is_moderate(*axis.regular); }

// Covers `outputs` with runs, and gives the range of inputs that they read, padding aside.
Range append_runs(const SlidingAxis& axis, Range outputs, std::vector<Run>& runs);

// A pixel's coordinates. A problem's spatial axes are the last ones.
enum PixelAxis : uint8_t { kBatch, kDepth, kHeight, kWidth };
inline constexpr int kPixelAxes = 4;
using PixelDims = std::array<int64_t, kPixelAxes>;
using SlidingAxes = std::array<SlidingAxis, kPixelAxes>;

SlidingAxes sliding_axes(const SpatialProblem& problem,
                         const std::function<SlidingAxis(const WindowAxis&)>& make_axis);

// The layout of a spatial operator's input or output. Axes of size 1 have stride 0.
struct Image {
  Image(const Tensor& tensor, bool batched);

  int64_t offset(int64_t image, int64_t channel) const {
    return image * strides[kBatch] + channel * channel_stride;
  }

  DType dtype;
  int64_t channel_stride;
  PixelDims strides{};
};

}  // namespace opjury::ops::cpu
