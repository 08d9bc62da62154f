#include "ops/infer/spatial.h"

#include <algorithm>

namespace opjury::ops {
namespace {

void check_at_least(const Dims& values, int64_t least, std::string_view rule) {
  if (std::ranges::any_of(values, [&](int64_t value) { return value < least; })) {
    reject(rule, "got {}", list_text(values));
  }
}

bool is_channels_last(const TensorSpec& x, int64_t channel_axis) {
  if (x.strides.empty() || x.strides == row_major_strides(*x.shape)) return false;
  const int64_t channel_stride = x.strides[channel_axis];
  for (size_t axis = channel_axis + 1; axis < x.strides.size(); ++axis) {
    if ((*x.shape)[axis] > 1 && x.strides[axis] < channel_stride) return false;
  }
  return channel_stride != 0;
}

void pad_to_same(WindowAxis& axis, int64_t extent, AutoPad auto_pad) {
  axis.pad_begin = axis.pad_end = axis.output = kUnknown;
  if (axis.input == kUnknown) return;
  axis.output = (axis.input - 1) / axis.stride + 1;
  if (extent == kUnknown) return;
  const int64_t covered = add_sizes((axis.output - 1) * axis.stride, extent, "the padded input");
  const int64_t total = std::max<int64_t>(0, covered - axis.input);
  axis.pad_begin = auto_pad == AutoPad::same_upper ? total / 2 : total - total / 2;
  axis.pad_end = total - axis.pad_begin;
}

}  // namespace

SpatialProblem split_spatial(const TensorSpec& x, int64_t n) {
  if (n < 1 || n > 3) reject("there are 1 to 3 spatial dimensions", "the call has {}", n);
  const Dims shape = x.shape.value_or(Dims(n + 2, kUnknown));
  const int64_t leading = std::ssize(shape) - n;
  if (leading != 1 && leading != 2) {
    reject("X is [N, C, spatial...] or [C, spatial...]", "X is {}, with {} spatial dimensions",
           shape_text(shape), n);
  }
  SpatialProblem problem{leading == 2, leading == 2 ? shape[0] : 1, shape[leading - 1]};
  if (problem.channels == 0) reject("channels are at least 1", "X is {}", shape_text(shape));
  for (int64_t axis = leading; axis < leading + n; ++axis) {
    if (shape[axis] == 0) reject("spatial sizes are at least 1", "X is {}", shape_text(shape));
    problem.axes.push_back({.input = shape[axis]});
  }
  return problem;
}

AutoPad read_window(const AttributeReader& attrs, const Dims& kernel, SpatialProblem& problem) {
  const size_t n = problem.axes.size();
  const Dims strides = attrs.list("strides", n, 1);
  const Dims dilations = attrs.list("dilations", n, 1);
  const Dims pads = attrs.list("pads", 2 * n, 0);
  const auto auto_pad = attrs.choice<AutoPad>("auto_pad", kAutoPadNames, AutoPad::notset);
  check_at_least(strides, 1, "strides are positive");
  check_at_least(dilations, 1, "dilations are positive");
  check_at_least(pads, 0, "pads are non-negative");
  if (auto_pad != AutoPad::notset && std::ranges::max(pads) > 0) {
    reject("pads are zero where auto_pad is set", "pads are {} with {}", list_text(pads),
           kAutoPadNames.at(static_cast<size_t>(auto_pad)));
  }
  for (size_t i = 0; i < n; ++i) {
    WindowAxis& axis = problem.axes[i];
    axis = {axis.input, kUnknown, kernel[i], strides[i], dilations[i], pads[i], pads[n + i]};
  }
  return auto_pad;
}

int64_t dilated_kernel(const WindowAxis& axis) {
  if (axis.kernel == kUnknown) return kUnknown;
  const int64_t reach = multiply_sizes(axis.dilation, axis.kernel - 1, "the dilated kernel");
  return add_sizes(reach, 1, "the dilated kernel");
}

void slide_window(WindowAxis& axis, AutoPad auto_pad, bool ceil_mode) {
  const int64_t extent = dilated_kernel(axis);
  if (auto_pad == AutoPad::same_upper || auto_pad == AutoPad::same_lower) {
    return pad_to_same(axis, extent, auto_pad);
  }
  const int64_t padding = add_sizes(axis.pad_begin, axis.pad_end, "the padded input");
  const int64_t padded = add_sizes(axis.input, padding, "the padded input");
  if (padded == kUnknown || extent == kUnknown) return;

  const int64_t slack = padded - extent;
  axis.output = slack < 0 ? 0 : slack / axis.stride + 1;
  if (ceil_mode && auto_pad == AutoPad::notset) {
    if (slack > -axis.stride && slack % axis.stride != 0) ++axis.output;
    const int64_t starts_before_the_end_pad = (axis.input + axis.pad_begin - 1) / axis.stride + 1;
    if (axis.output > starts_before_the_end_pad) --axis.output;
  }
  if (axis.output < 1) {
    reject("the window fits the padded input", "a dilated kernel of {} on {} + {} + {}, stride {}",
           extent, axis.pad_begin, axis.input, axis.pad_end, axis.stride);
  }
}

TensorSpec spatial_output(const TensorSpec& x, const SpatialProblem& problem, int64_t channels) {
  if (!x.shape) return {x.dtype};
  Dims shape;
  if (problem.batched) shape.push_back(problem.batch);
  shape.push_back(channels);
  for (const WindowAxis& axis : problem.axes) shape.push_back(axis.output);

  TensorSpec output{x.dtype, shape};
  const int64_t channel_axis = problem.batched ? 1 : 0;
  if (is_known(x) && is_known(output) && is_channels_last(x, channel_axis)) {
    output.strides = strides_in_order(shape, channels_last_order(std::ssize(shape), channel_axis));
  }
  return output;
}

}  // namespace opjury::ops
