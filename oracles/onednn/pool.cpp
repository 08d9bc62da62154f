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

Pooling stage_pool(Translation& translation, const naive::Geometry& geometry, Pooling::Kind kind,
                   const Window& window) {
  const DType dtype =
      translation.carrier(kind == Pooling::Kind::max ? Effect::selects : Effect::approximates);
  if (!std::ranges::equal(window.pads_end, geometry.each(&Axis::end), std::greater_equal()))
    translation.rewritings.emplace_back("unused end pads dropped");
  const Layout layout = translation.form == Form::blocked8    ? Layout::blocked8
                        : translation.form == Form::blocked16 ? Layout::blocked16
                                                              : Layout::given;
  return {kind, translation.stage_input(with_batch(translation.inputs[0], geometry), dtype),
          translation.stage_output(with_batch(translation.outputs[0], geometry), dtype), window,
          layout};
}

}  // namespace

void translate_max_pool(Translation& translation) {
  const PoolGeometry geometry = naive::max_pool_geometry(translation.check);
  if (geometry.return_indices) {
    if (translation.form != Form::oracle) throw Unsupported("oneDNN gives no pooling indices");
    translation.outputs[1] = Tensor();
  }
  translation.require_comparable_inputs();
  translation.use(stage_pool(translation, geometry, Pooling::Kind::max, pooling_window(geometry)));
}

void translate_avg_pool(Translation& translation) {
  const PoolGeometry geometry = naive::avg_pool_geometry(translation.check);
  const Window window = pooling_window(geometry);
  const std::optional<Pooling::Kind> matching = matching_average(geometry, window);
  const Pooling pooling = stage_pool(translation, geometry,
                                     matching.value_or(Pooling::Kind::average_over_kernel), window);
  translation.use(pooling);
  if (matching) return;
  // Any other divisor is a rescaled average over the kernel, if that average lost no bits.
  const auto is_near_underflow = [](double value) {
    return value != 0 && std::abs(value) < 0x1p-64;
  };
  if (pooling.y.dtype() != DType::f32 ||
      std::ranges::any_of(read_values(translation.inputs[0]).reals, is_near_underflow)) {
    throw Unsupported("oneDNN has no such divisor, and rescaling its average would round twice");
  }
  translation.rewritings.emplace_back("the average rescaled to its divisor");
  translation.primitive_attrs = {{"kernel_shape", window.kernel},
                                 {"strides", window.strides},
                                 {"dilations", geometry.each(&Axis::dilation)},
                                 {"pads", joined_pads(window)},
                                 {"count_include_pad", true}};
  translation.add([geometry, averages = pooling.y] { rescale_to_divisor(geometry, averages); });
}

void translate_adaptive_avg_pool(Translation& translation) {
  naive::Geometry geometry = naive::adaptive_geometry(translation.check);
  for (Axis& axis : geometry.axes) {
    if (axis.input % axis.output != 0) throw Unsupported("oneDNN has no windows of unequal sizes");
    axis.kernel = axis.stride = axis.input / axis.output;
  }
  translation.rewritings.emplace_back("an adaptive pool as a plain one");
  translation.use(
      stage_pool(translation, geometry, Pooling::Kind::average_over_input, window_of(geometry)));
}

}  // namespace opjury::onednn
