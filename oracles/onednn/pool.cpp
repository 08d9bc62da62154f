#include <algorithm>
#include <utility>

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

// From averages over the kernel to ours, or from the gradients of ours to theirs.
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

void note_dropped_pads(Translation& translation, const naive::Geometry& geometry,
                       const Window& window) {
  if (!std::ranges::equal(window.pads_end, geometry.each(&Axis::end), std::greater_equal()))
    translation.rewritings.emplace_back("unused end pads dropped");
}

Pooling stage_pool(Translation& translation, const naive::Geometry& geometry, Pooling::Kind kind,
                   const Window& window) {
  const DType dtype =
      translation.carrier(kind == Pooling::Kind::max ? Effect::selects : Effect::approximates);
  note_dropped_pads(translation, geometry, window);
  return {kind, translation.stage_input(with_batch(translation.inputs[0], geometry), dtype),
          translation.stage_output(with_batch(translation.outputs[0], geometry), dtype), window,
          translation.blocking()};
}

Pooling stage_pool_gradient(Translation& translation, const naive::Geometry& geometry,
                            Pooling::Kind kind, const Window& window) {
  note_dropped_pads(translation, geometry, window);
  const Tensor x = translation.stage_input(with_batch(translation.inputs[0], geometry),
                                           translation.carrier(Effect::approximates));
  const Gradients gradients{
      translation.stage_input_like(with_batch(translation.inputs[1], geometry), x),
      translation.stage_output_like(with_batch(translation.outputs[0], geometry), x)};
  return {kind,     x, translation.scratch_like(gradients.dy), window, translation.blocking(),
          gradients};
}

// Any other divisor is a rescaled average over the kernel, if that loses no bits.
void require_rescalable(Translation& translation, DType dtype, const Tensor& averaged,
                        double largest) {
  const auto is_extreme = [&](double value) {
    return value != 0 && (std::abs(value) < 0x1p-64 || std::abs(value) > largest);
  };
  if (dtype != DType::f32 || std::ranges::any_of(read_values(averaged).reals, is_extreme))
    throw Unsupported("oneDNN has no such divisor, and rescaling its average would round twice");
  translation.rewritings.emplace_back("the average rescaled to its divisor");
}

naive::Geometry as_plain_pool(Translation& translation, naive::Geometry geometry) {
  for (Axis& axis : geometry.axes) {
    if (axis.input % axis.output != 0) throw Unsupported("oneDNN has no windows of unequal sizes");
    axis.kernel = axis.stride = axis.input / axis.output;
  }
  translation.rewritings.emplace_back("an adaptive pool as a plain one");
  return geometry;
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
  require_rescalable(translation, pooling.y.dtype(), translation.inputs[0], HUGE_VAL);
  translation.primitive_attrs = {{"kernel_shape", window.kernel},
                                 {"strides", window.strides},
                                 {"dilations", geometry.each(&Axis::dilation)},
                                 {"pads", joined_pads(window)},
                                 {"count_include_pad", true}};
  translation.add([geometry, averages = pooling.y] { rescale_to_divisor(geometry, averages); });
}

void translate_adaptive_avg_pool(Translation& translation) {
  const naive::Geometry geometry =
      as_plain_pool(translation, naive::adaptive_geometry(translation.check));
  translation.use(
      stage_pool(translation, geometry, Pooling::Kind::average_over_input, window_of(geometry)));
}

void translate_max_pool_grad(Translation& translation) {
  const PoolGeometry geometry = forward_geometry(translation.check, naive::max_pool_geometry);
  translation.require_comparable_inputs();
  translation.use(
      stage_pool_gradient(translation, geometry, Pooling::Kind::max, pooling_window(geometry)));
}

void translate_avg_pool_grad(Translation& translation) {
  const PoolGeometry geometry = forward_geometry(translation.check, naive::avg_pool_geometry);
  const Window window = pooling_window(geometry);
  const std::optional<Pooling::Kind> matching = matching_average(geometry, window);
  Pooling pooling = stage_pool_gradient(
      translation, geometry, matching.value_or(Pooling::Kind::average_over_kernel), window);
  if (!matching) {
    require_rescalable(translation, pooling.x.dtype(), translation.inputs[1], 0x1p64);
    const Tensor given = std::exchange(pooling.gradients->dy, translation.scratch_like(pooling.y));
    translation.add([geometry, given, dy = pooling.gradients->dy] {
      write_values(read_values(given), dy);
      rescale_to_divisor(geometry, dy);
    });
  }
  translation.use(pooling);
}

void translate_adaptive_avg_pool_grad(Translation& translation) {
  const naive::Geometry geometry =
      as_plain_pool(translation, forward_geometry(translation.check, naive::adaptive_geometry));
  translation.use(stage_pool_gradient(translation, geometry, Pooling::Kind::average_over_input,
                                      window_of(geometry)));
}

}  // namespace opjury::onednn
