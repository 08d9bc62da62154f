#include <algorithm>

#include "oracles/onednn/translation.h"

namespace opjury::onednn {
namespace {

using naive::Axis;
using naive::PoolGeometry;

// There is no ceil_mode: the end pad grows to hold the last window.
Window pooling_window(const PoolGeometry& geometry) {
  Window window = window_of(geometry);
  for (size_t i = 0; i < geometry.axes.size(); ++i) {
    const Axis& axis = geometry.axes[i];
    const int64_t last_end = (axis.output - 1) * axis.stride + axis.extent().dimension();
    window.pads_end[i] = std::max<int64_t>(0, last_end - axis.begin - axis.input);
  }
  return window;
}

// The average whose divisor is already ours, if oneDNN has one that takes this window.
std::optional<Pooling::Kind> matching_average(const PoolGeometry& geometry, const Window& window) {
  if (geometry.divisor_override) return std::nullopt;
  for (size_t i = 0; i < geometry.axes.size(); ++i) {
    const Axis& axis = geometry.axes[i];
    const bool matches = geometry.count_include_pad ? window.pads_end[i] <= axis.end
                                                    : std::max(axis.begin, window.pads_end[i]) <
                                                              axis.extent().dimension() &&
                                                          axis.dilation <= axis.input;
    if (!matches) return std::nullopt;
  }
  return geometry.count_include_pad ? Pooling::Kind::average_over_kernel
                                    : Pooling::Kind::average_over_input;
}

void rescale_to_divisor(const PoolGeometry& geometry, const Tensor& y) {
  Values values = read_values(y);
  const int64_t plane = element_count(geometry.each(&Axis::output));
  double kernel = 1;
  for (const Axis& axis : geometry.axes) kernel *= static_cast<double>(axis.kernel);
  for (int64_t i = 0; i < values.size(); ++i) {
    values.reals[i] *= kernel / geometry.divisor(i % plane);
  }
  write_values(values, y);
}

std::pair<Tensor, Tensor> stage_pool(Translation& translation, const PoolGeometry& geometry,
                                     DType dtype) {
  return {translation.stage_input(with_batch(translation.inputs[0], geometry), dtype),
          translation.stage_output(with_batch(translation.outputs[0], geometry), dtype)};
}

}  // namespace

void translate_max_pool(Translation& translation) {
  const PoolGeometry geometry = naive::max_pool_geometry(translation.call);
  if (geometry.return_indices) {
    if (translation.mode != Mode::oracle) throw Unsupported("oneDNN gives no pooling indices");
    translation.outputs[1] = Tensor();
  }
  translation.require_comparable_inputs();
  const auto [x, y] = stage_pool(translation, geometry, translation.carrier(Effect::selects));
  translation.use(Pooling{Pooling::Kind::max, x, y, pooling_window(geometry)});
}

void translate_avg_pool(Translation& translation) {
  const PoolGeometry geometry = naive::avg_pool_geometry(translation.call);
  const Window window = pooling_window(geometry);
  const auto [x, y] = stage_pool(translation, geometry, translation.carrier(Effect::approximates));
  if (const std::optional<Pooling::Kind> kind = matching_average(geometry, window)) {
    translation.use(Pooling{*kind, x, y, window});
    return;
  }
  // Any other divisor is a rescaled average over the kernel, if that average lost no bits.
  const auto is_near_underflow = [](double value) {
    return value != 0 && std::abs(value) < 0x1p-64;
  };
  if (y.dtype() != DType::f32 ||
      std::ranges::any_of(read_values(translation.inputs[0]).reals, is_near_underflow)) {
    throw Unsupported("oneDNN has no such divisor, and rescaling its average would round twice");
  }
  translation.use(Pooling{Pooling::Kind::average_over_kernel, x, y, window});
  translation.primitive_attrs = {{"kernel_shape", window.kernel},
                                 {"strides", window.strides},
                                 {"dilations", geometry.each(&Axis::dilation)},
                                 {"pads", joined_pads(window)},
                                 {"count_include_pad", true}};
  translation.add([geometry, averages = y] { rescale_to_divisor(geometry, averages); });
}

}  // namespace opjury::onednn
