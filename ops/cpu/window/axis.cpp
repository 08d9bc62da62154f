#include "ops/cpu/window/axis.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

namespace opjury::ops::cpu {
namespace {

Window forward_window(const WindowAxis& axis, int64_t output) {
  const int64_t start = output * axis.stride - axis.pad_begin;
  const Range taps = steps_inside(start, axis.dilation, axis.kernel, axis.input);
  if (taps.size() == 0) return {};
  return {start + taps.begin * axis.dilation, taps.begin, taps.size(), 1};
}

// Adds the next output's window to a run, if it fits.
bool extend_run(Run& run, const Window& window) {
  const Window& first = run.window;
  if (window.taps != first.taps || window.first_tap != first.first_tap ||
      window.counted != first.counted) {
    return false;
  }
  if (run.outputs == 1) run.shift = window.first_input - first.first_input;
  if (window.first_input != first.first_input + run.outputs * run.shift) return false;
  ++run.outputs;
  return true;
}

}  // namespace

// A step that passes the whole axis is never taken. Capping it keeps its products in range.
SlidingAxis conv_axis(const WindowAxis& axis) {
  return {.inputs = axis.input,
          .outputs = axis.output,
          .input_step = std::min(axis.dilation, axis.input),
          .most_taps = taps_below(axis.input, axis.dilation, axis.kernel),
          .pace = static_cast<double>(axis.stride),
          .halo = static_cast<double>(kernel_reach(axis)),
          .regular = axis,
          .window = [axis](int64_t output) { return forward_window(axis, output); }};
}

SlidingAxis padded_conv_axis(const WindowAxis& axis) {
  SlidingAxis sliding = conv_axis(axis);
  sliding.input_step = axis.dilation;
  sliding.window = [axis](int64_t output) {
    return Window{output * axis.stride - axis.pad_begin, 0, axis.kernel, 1};
  };
  return sliding;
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
          .most_taps = std::min(axis.input, taps_below(axis.kernel, tap_step, axis.kernel)),
          .pace = pace,
          .halo = static_cast<double>(kernel_reach(axis)) * pace,
          .regular = std::nullopt,
          .transposed = axis,
          .window = std::move(window)};
}

SlidingAxis adaptive_pool_axis(const WindowAxis& axis) {
  if (axis.input % axis.output == 0) {
    const int64_t cell = axis.input / axis.output;
    return pool_axis({.input = axis.input, .output = axis.output, .kernel = cell, .stride = cell},
                     false);
  }
  const auto window = [inputs = __int128_t{axis.input}, outputs = axis.output](int64_t output) {
    const auto first = static_cast<int64_t>(output * inputs / outputs);
    const auto taps = static_cast<int64_t>(((output + 1) * inputs - 1) / outputs) + 1 - first;
    return Window{first, 0, taps, taps};
  };
  return {.inputs = axis.input,
          .outputs = axis.output,
          .most_taps = axis.input / axis.output + 2,
          .pace = static_cast<double>(axis.input) / static_cast<double>(axis.output),
          .regular = std::nullopt,
          .window = window};
}

bool is_moderate(const WindowAxis& axis) {
  return std::max({kernel_reach(axis), axis.stride, axis.dilation}) <= 2 * axis.input + 8;
}

Range append_runs(const SlidingAxis& axis, Range outputs, std::vector<Run>& runs) {
  Range inputs{std::numeric_limits<int64_t>::max(), std::numeric_limits<int64_t>::min()};
  for (int64_t first = outputs.begin; first < std::min(outputs.end, outputs.begin + axis.period);
       ++first) {
    for (int64_t output = first; output < outputs.end; output += axis.period) {
      const Window window = axis.window(output);
      if (output == first || !extend_run(runs.back(), window)) {
        runs.push_back({output, 1, window, 0});
      }
      if (window.taps == 0) continue;
      const int64_t last_input = window.first_input + (window.taps - 1) * axis.input_step;
      inputs = {std::min({inputs.begin, window.first_input, last_input}),
                std::max({inputs.end, window.first_input + 1, last_input + 1})};
    }
  }
  inputs = {std::max<int64_t>(inputs.begin, 0), std::min(inputs.end, axis.inputs)};
  return inputs.begin < inputs.end ? inputs : Range{};
}

SlidingAxes sliding_axes(const SpatialProblem& problem,
                         const std::function<SlidingAxis(const WindowAxis&)>& make_axis) {
  SlidingAxes axes{{{.inputs = problem.batch, .outputs = problem.batch}}};
  std::ranges::transform(problem.axes, axes.end() - problem.axes.size(), make_axis);
  return axes;
}

Image::Image(const Tensor& tensor, bool batched)
    : dtype(tensor.dtype()), channel_stride(stride_of(tensor, batched ? 1 : 0)) {
  if (batched) strides[kBatch] = stride_of(tensor, 0);
  for (int64_t axis = batched ? 2 : 1; axis < tensor.rank(); ++axis) {
    strides[kPixelAxes - tensor.rank() + axis] = stride_of(tensor, axis);
  }
}

}  // namespace opjury::ops::cpu
