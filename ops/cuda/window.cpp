#include "ops/cuda/window.h"

#include <numeric>

#include "ops/cuda/loops.h"

namespace opjury::ops::cuda {
namespace {

// Strips run a little past the last output, and their positions must not overflow there.
constexpr int64_t kLongestAxis = 1 << 26;

StencilAxis stencil_axis(const Window& window, int index) {
  const Slide& axis = window.axes[index];
  const auto narrow = [](int64_t value) { return static_cast<int>(value); };
  return {narrow(axis.input),
          narrow(axis.output),
          narrow(axis.kernel),
          narrow(axis.stride),
          narrow(axis.dilation),
          narrow(axis.pad_begin),
          narrow(window.counts_padding ? -axis.pad_begin : 0),
          narrow(axis.input + (window.counts_padding ? axis.pad_end : 0)),
          narrow(window.x.spatial[index]),
          narrow(window.y.spatial[index]),
          narrow(window.weights.spatial[index])};
}

Stencil stencil_of(const Window& window) {
  const auto widest = static_cast<int>(kVectorBytes / size_of(window.dtype));
  const bool is_wide = window.groups % widest == 0 && has_channel_vectors(window.x, widest) &&
                       has_channel_vectors(window.y, widest) &&
                       are_aligned({window.x.data, window.y.data});
  Stencil stencil{.op = window.op,
                  .dtype = window.dtype,
                  .lanes = is_wide ? widest : 1,
                  .x = window.x,
                  .y = window.y,
                  .weights = window.weights.data,
                  .bias = window.bias,
                  .divisor = static_cast<float>(window.divisor),
                  .along = stencil_axis(window, 2),
                  .across = stencil_axis(window, 1),
                  .channels_inner = window.x.has_inner_channels()};
  // Where neighbouring threads take neighbouring columns, strips run down them.
  if (!stencil.channels_inner && stencil.across.output > 1)
    std::swap(stencil.along, stencil.across);
  stencil.vectors = Divisor(window.groups / stencil.lanes);
  stencil.strips = Divisor(parts_of(stencil.along.output, strip_length(stencil.lanes)));
  stencil.lines = Divisor(stencil.across.output);
  stencil.threads =
      window.batch * stencil.vectors.value() * stencil.strips.value() * stencil.lines.value();
  return stencil;
}

}  // namespace

Image image_of(const Tensor& tensor, size_t spatial_axes) {
  const auto stride = [&](int64_t axis) {
    return axis < 0 || tensor.shape()[axis] == 1 ? 0 : tensor.strides()[axis];
  };
  const int64_t first = tensor.rank() - static_cast<int64_t>(spatial_axes);
  Image image{tensor.bytes(), stride(first - 2), stride(first - 1)};
  for (int64_t axis = first; axis < tensor.rank(); ++axis)
    image.spatial[axis + kSpatialAxes - tensor.rank()] = stride(axis);
  return image;
}

Window window_of(WindowOp op, Sliding sliding, const SpatialProblem& problem, const Tensor& x,
                 const Tensor& y) {
  const size_t count = problem.axes.size();
  Window window{.op = op,
                .sliding = sliding,
                .dtype = x.dtype(),
                .batch = problem.batch,
                .groups = problem.channels,
                .x = image_of(x, count),
                .y = image_of(y, count)};
  std::ranges::transform(problem.axes, std::end(window.axes) - count, [](const WindowAxis& axis) {
    return Slide{axis.input,    axis.output,    axis.kernel,  axis.stride,
                 axis.dilation, axis.pad_begin, axis.pad_end, std::gcd(axis.stride, axis.dilation)};
  });
  return window;
}

bool has_channel_vectors(const Image& image, int64_t lanes) {
  const auto is_whole = [&](int64_t stride) { return stride % lanes == 0; };
  return image.channel == 1 && is_whole(image.batch) &&
         std::ranges::all_of(image.spatial, is_whole);
}

bool has_small_images(const Window& window) {
  int64_t x_span = (window.groups * window.channels - 1) * window.x.channel;
  int64_t y_span = (window.groups * window.filters - 1) * window.y.channel;
  for (int i = 0; i < kSpatialAxes; ++i) {
    const Slide& axis = window.axes[i];
    if (std::max({axis.input, axis.output, axis.stride, axis.dilation, axis.pad_begin, axis.pad_end,
                  (axis.kernel - 1) * axis.dilation}) > kLongestAxis) {
      return false;
    }
    x_span += (axis.input - 1) * window.x.spatial[i];
    y_span += (axis.output - 1) * window.y.spatial[i];
  }
  return std::max(x_span, y_span) <= INT32_MAX;
}

bool suits_stencil(const Window& window) {
  // A stencil visits the taps in the padding too.
  constexpr int64_t kLargestKernel = 64;
  const Slide& depth = window.axes[0];
  const bool is_flat =
      depth.input == 1 && depth.output == 1 && depth.kernel == 1 && depth.pad_begin == 0;
  const int64_t rows = window.axes[1].kernel;
  const int64_t columns = window.axes[2].kernel;
  return window.sliding == Sliding::forward && window.channels == 1 && window.filters == 1 &&
         kStencilDTypes.contains(window.dtype) && window.indices.data == nullptr && is_flat &&
         std::max(rows, columns) <= kLargestKernel &&
         window.groups <= INT32_MAX / (rows * columns) && has_small_images(window);
}

void run_window(Window window, Tensors inputs, Tensors outputs, Stream stream) {
  window.x.data = inputs[0].bytes();
  window.y.data = outputs[0].bytes();
  if (outputs.size() > 1) window.indices.data = outputs[1].bytes();
  if (suits_stencil(window)) return launch(stencil_of(window), stream);
  launch(window, stream);
}

}  // namespace opjury::ops::cuda
