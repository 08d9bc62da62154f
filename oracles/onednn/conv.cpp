#include <algorithm>

#include "oracles/onednn/translation.h"

namespace opjury::onednn {
namespace {

using naive::Axis;
using naive::Geometry;

// Everything but the output.
Convolution stage_convolution(Translation& translation, const Geometry& geometry, bool transposed) {
  const std::span<const Tensor> inputs = translation.inputs;
  const DType dtype = translation.carrier(Effect::sums_products);
  Convolution convolution = convolution_of(geometry, translation.form, transposed);
  convolution.x = translation.stage_input(with_batch(inputs[0], geometry), dtype);
  convolution.weights =
      translation.stage_weights(grouped_weights(inputs[1], geometry.group, transposed), dtype);
  if (inputs.size() == 3) convolution.bias = translation.stage_input(inputs[2], dtype);
  return convolution;
}

int64_t uncropped_size(const Axis& axis) {
  return (axis.input - 1) * axis.stride + axis.extent().dimension();
}

// There is no output_padding: the end pad absorbs it, as long as it stays above -stride.
bool absorb_output_padding(const Geometry& geometry, Window& window) {
  bool pads_suffice = true;
  for (size_t i = 0; i < geometry.axes.size(); ++i) {
    const Axis& axis = geometry.axes[i];
    window.pads_end[i] = uncropped_size(axis) - axis.begin - axis.output;
    pads_suffice = pads_suffice && window.pads_end[i] > -axis.stride;
  }
  return pads_suffice;
}

void convolve_backwards(Translation& translation, const Geometry& geometry, bool transposed) {
  translation.require_no_empty_sums();
  const std::span<const Tensor> inputs = translation.inputs;
  const std::span<Tensor> outputs = translation.outputs;
  const DType dtype = translation.carrier(Effect::approximates);
  const auto grouped = [group = geometry.group, transposed](const Tensor& weights) {
    return grouped_weights(weights, group, transposed);
  };
  Convolution convolution = convolution_of(geometry, translation.form, transposed);
  if (transposed && !absorb_output_padding(geometry, convolution.window))
    throw Unsupported("oneDNN's pads cannot give a transposed convolution this size");
  if (translation.for_weights) {
    convolution.pass = Convolution::Pass::backward_weights;
    convolution.x = translation.stage_input(with_batch(inputs[0], geometry), dtype);
    convolution.y =
        translation.stage_input_like(with_batch(inputs.back(), geometry), convolution.x);
    convolution.weights = translation.stage_output(grouped(outputs[1]), dtype);
    if (outputs.size() == 3) convolution.bias = translation.stage_output(outputs[2], dtype);
    translation.result_view = grouped;
  } else {
    convolution.pass = Convolution::Pass::backward_data;
    convolution.x = translation.stage_output(with_batch(outputs[0], geometry), dtype);
    convolution.y =
        translation.stage_input_like(with_batch(inputs.back(), geometry), convolution.x);
    convolution.weights = translation.stage_weights(grouped(inputs[1]), dtype);
  }
  translation.use(convolution);
}

// Places the uncropped result in `y`, where what lies past its end is the bias alone.
void crop_and_extend(const Geometry& geometry, const Convolution& uncropped, const Tensor& y) {
  Values bias(y.dtype(), {geometry.output_channels});
  if (uncropped.bias) bias = read_values(*uncropped.bias);
  Dims along_channels(y.rank(), 0);
  along_channels[1] = 1;
  write_values(read_values(to_tensor(bias, y.dtype()).as_strided(y.shape(), along_channels)), y);

  Dims shared = y.shape();
  int64_t offset = 0;
  for (size_t i = 0; i < geometry.axes.size(); ++i) {
    const int64_t left = uncropped.y.shape()[2 + i] - geometry.axes[i].begin;
    shared[2 + i] = std::clamp<int64_t>(left, 0, shared[2 + i]);
    offset += geometry.axes[i].begin * uncropped.y.strides()[2 + i];
  }
  if (element_count(shared) == 0) return;
  write_values(read_values(uncropped.y.as_strided(shared, uncropped.y.strides(), offset)),
               y.as_strided(shared, y.strides()));
}

}  // namespace

Convolution convolution_of(const Geometry& geometry, Form form, bool transposed) {
  const bool reorders = form == Form::reordered || form == Form::winograd;
  return {.transposed = transposed,
          .winograd = form == Form::winograd,
          .pass = Convolution::Pass::forward,
          .window = window_of(geometry),
          .activations_layout = reorders ? Layout::any : Layout::given,
          .weights_layout = form == Form::strided ? Layout::given : Layout::any};
}

Tensor grouped_weights(const Tensor& weights, int64_t group, bool transposed) {
  Dims shape = weights.shape();
  Dims strides = weights.strides();
  shape[0] /= group;
  const int64_t group_stride = strides[0] * shape[0];
  if (transposed) {
    std::swap(shape[0], shape[1]);
    std::swap(strides[0], strides[1]);
  }
  if (group > 1) {
    shape.insert(shape.begin(), group);
    strides.insert(strides.begin(), group_stride);
  }
  return weights.as_strided(shape, strides);
}

void translate_conv(Translation& translation) {
  const Geometry geometry = naive::conv_geometry(translation.check);
  Convolution convolution = stage_convolution(translation, geometry, false);
  convolution.y =
      translation.stage_output(with_batch(translation.outputs[0], geometry), convolution.x.dtype());
  translation.use(convolution);
}

void translate_conv_transpose(Translation& translation) {
  const Geometry geometry = naive::conv_transpose_geometry(translation.check);
  Convolution convolution = stage_convolution(translation, geometry, true);
  const Tensor y =
      translation.stage_output(with_batch(translation.outputs[0], geometry), convolution.x.dtype());
  if (absorb_output_padding(geometry, convolution.window)) {
    convolution.y = y;
    translation.use(convolution);
    return;
  }
  translation.rewritings.emplace_back("the output cropped and extended afterwards");
  Dims uncropped_shape = y.shape();
  std::ranges::transform(geometry.axes, uncropped_shape.begin() + 2, uncropped_size);
  std::ranges::fill(convolution.window.pads_begin, 0);
  std::ranges::fill(convolution.window.pads_end, 0);
  convolution.y = translation.scratch(y.dtype(), uncropped_shape,
                                      output_strides({&convolution.x, 1}, uncropped_shape));
  translation.use(convolution);
  translation.primitive_attrs = {{"strides", geometry.each(&Axis::stride)},
                                 {"dilations", geometry.each(&Axis::dilation)},
                                 {"group", geometry.group}};
  translation.add([=] { crop_and_extend(geometry, convolution, y); });
}

void translate_conv_grad(Translation& translation) {
  convolve_backwards(translation, forward_geometry(translation.check, naive::conv_geometry), false);
}

void translate_conv_transpose_grad(Translation& translation) {
  convolve_backwards(translation,
                     forward_geometry(translation.check, naive::conv_transpose_geometry), true);
}

}  // namespace opjury::onednn
