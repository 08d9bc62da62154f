#include "ops/cpu/window/axis.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace opjury::ops::cpu {
namespace {

// How many of the first `taps` multiples of `step` are below `limit`.
int64_t taps_below(int64_t limit, int64_t step, int64_t taps) {
  return limit <= 0 ? 0 : std::min(taps, (limit - 1) / step + 1);
}

Window forward_window(const WindowAxis& axis, int64_t output) {
  const int64_t start = output * axis.stride - axis.pad_begin;
  const int64_t first = taps_below(-start, axis.dilation, axis.kernel);
  const int64_t taps = taps_below(axis.input - start, axis.dilation, axis.kernel) - first;
  return taps == 0 ? Window{} : Window{start + first * axis.dilation, first, taps, 1};
}

double kernel_reach(const WindowAxis& axis) {
  return static_cast<double>((axis.kernel - 1) * axis.dilation);
}

}  // namespace

// A step that passes the whole axis is never taken. Capping it keeps its products in range.
SlidingAxis conv_axis(const WindowAxis& axis) {
  return {.inputs = axis.input,
          .outputs = axis.output,
          .input_step = std::min(axis.dilation, axis.input),
          .pace = static_cast<double>(axis.stride),
          .halo = kernel_reach(axis),
          .window = [axis](int64_t output) { return forward_window(axis, output); }};
}

SlidingAxis pool_axis(const WindowAxis& axis, bool count_include_pad) {
  SlidingAxis sliding = conv_axis(axis);
  sliding.window = [=](int64_t output) {
    const Window window = forward_window(axis, output);
    if (window.taps == 0) return window;
    const int64_t to_end = axis.pad_begin + axis.input + axis.pad_end - output * axis.stride;
    const int64_t counted =
        count_include_pad ? taps_below(to_end, axis.dilation, axis.kernel) : window.taps;
    // Without weights, windows that differ only in their first tap are alike.
    return Window{window.first_input, 0, window.taps, counted};
  };
  return sliding;
}

// Tap k joins output o to input (o + pad - k * dilation) / stride, where that is whole. So the
// taps of an output depend on its phase, o % stride, and lie a fixed step apart.
SlidingAxis transposed_conv_axis(const WindowAxis& axis) {
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t tap_step = axis.stride / common;
  const int64_t input_step = axis.dilation / common;
  const int64_t period = std::min(axis.stride, axis.output);
  std::vector<int64_t> first_taps(period, axis.kernel);
  for (int64_t tap = 0; tap < std::min(axis.kernel, tap_step); ++tap) {
    int64_t phase = (tap * axis.dilation - axis.pad_begin) % axis.stride;
    if (phase < 0) phase += axis.stride;
    if (phase < period) first_taps[phase] = tap;
  }
  auto window = [=, first_taps = std::move(first_taps)](int64_t output) {
    const int64_t tap = first_taps[output % period];
    const int64_t in_phase = taps_below(axis.kernel - tap, tap_step, axis.kernel);
    if (in_phase == 0) return Window{};
    const int64_t input = (output + axis.pad_begin - tap * axis.dilation) / axis.stride;
    const int64_t first = taps_below(input - axis.input + 1, input_step, in_phase);
    const int64_t taps = taps_below(input + 1, input_step, in_phase) - first;
    return taps == 0 ? Window{}
                     : Window{input - first * input_step, tap + first * tap_step, taps, 1};
  };
  const double pace = 1 / static_cast<double>(axis.stride);
  return {.inputs = axis.input,
          .outputs = axis.output,
          .period = period,
          .tap_step = std::min(tap_step, axis.kernel),
          .input_step = -std::min(input_step, axis.input),
          .pace = pace,
          .halo = kernel_reach(axis) * pace,
          .window = std::move(window)};
}

SlidingAxis adaptive_pool_axis(const WindowAxis& axis) {
  const auto window = [inputs = __int128_t{axis.input}, outputs = axis.output](int64_t output) {
    const auto first = static_cast<int64_t>(output * inputs / outputs);
    const auto taps = static_cast<int64_t>(((output + 1) * inputs - 1) / outputs) + 1 - first;
    return Window{first, 0, taps, taps};
  };
  return {.inputs = axis.input,
          .outputs = axis.output,
          .pace = static_cast<double>(axis.input) / static_cast<double>(axis.output),
          .window = window};
}

SlidingAxes sliding_axes(const SpatialProblem& problem,
                         const std::function<SlidingAxis(const WindowAxis&)>& make_axis) {
  SlidingAxes axes{{{.inputs = problem.batch, .outputs = problem.batch}}};
  std::ranges::transform(problem.axes, axes.end() - problem.axes.size(), make_axis);
  return axes;
}

Image::Image(const Tensor& tensor, bool batched)
    : dtype(tensor.dtype()), channel_stride(stride_of(tensor, batched ? 1 : 0)) {
  if (batched) strides[0] = stride_of(tensor, 0);
  for (int64_t axis = batched ? 2 : 1; axis < tensor.rank(); ++axis) {
    strides[kPixelAxes - tensor.rank() + axis] = stride_of(tensor, axis);
  }
}

}  // namespace opjury::ops::cpu
