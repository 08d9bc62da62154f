// oneDNN's convolutions and pools.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "harness/sources/import/matmul.h"
#include "harness/sources/import/primitive_cases.h"

namespace opjury::harness {
namespace {

using naive::Axis;

// oneDNN takes any end pad that gives the output size, negative ones too. Ours is the first pad
// again where that does so, and else the least. Input that no window reaches is left out of X.
void fit_pads(Axis& axis, int64_t& size) {
  if (axis.begin < 0) size += std::exchange(axis.begin, 0);
  if (axis.end <= -axis.stride) size += std::exchange(axis.end, 0);
  const bool is_symmetric = axis.begin >= axis.end && axis.begin - axis.end < axis.stride;
  axis.end = is_symmetric ? axis.begin : std::max<int64_t>(axis.end, 0);
}

// The output padding that stands for the difference between a transposed window's pads.
int64_t fit_transposed_pads(Axis& axis) {
  const int64_t room = std::max(axis.stride, axis.dilation);
  if (axis.begin < 0 || axis.end <= -room)
    throw Unsupported("its output reaches further than output_padding can");
  const bool is_symmetric = axis.begin >= axis.end && axis.begin - axis.end < room;
  const int64_t end = is_symmetric ? axis.begin : std::max<int64_t>(axis.end, 0);
  return end - std::exchange(axis.end, end);
}

Case window_case(const char* op, const Primitive& primitive, const Descriptor& descriptor,
                 naive::Geometry& geometry) {
  const bool is_transposed = primitive.driver == "deconv";
  geometry.axes = descriptor.windows(primitive.driver);
  Dims shape = geometry.each(&Axis::input);
  shape.insert(shape.begin(), {batch_of(primitive, descriptor), descriptor.required("ic")});
  Case test{op, {}, {{spec_in(primitive.sources[0], shape)}}};
  Dims output_padding;
  for (size_t i = 0; i < geometry.axes.size(); ++i) {
    if (is_transposed) {
      output_padding.push_back(fit_transposed_pads(geometry.axes[i]));
    } else {
      fit_pads(geometry.axes[i], test.shape(0)[2 + i]);
    }
  }
  Dims pads = geometry.each(&Axis::begin);
  for (const Axis& axis : geometry.axes) pads.push_back(axis.end);
  test.attrs = {{"strides", geometry.each(&Axis::stride)},
                {"dilations", geometry.each(&Axis::dilation)},
                {"pads", pads}};
  if (is_transposed) test.attrs["output_padding"] = output_padding;
  return test;
}

// oneDNN's weights are [G, M/G, C/G, k...], or the same without G, whichever way they are applied.
TensorSpec conv_weights(const Primitive& primitive, const Descriptor& descriptor, Dims shape) {
  const bool has_groups = descriptor.find("g").has_value();
  const int64_t group = has_groups ? descriptor.required("g") : 1;
  for (const char* channels : {"ic", "oc"}) {
    if (descriptor.required(channels) % group != 0)
      throw BadInput(fmt::format("the descriptor's 'g' does not divide its '{}'", channels));
    shape.insert(shape.begin(), descriptor.required(channels) / group);
  }
  if (has_groups) shape.insert(shape.begin(), group);
  TensorSpec weights = weights_of(primitive, shape);
  if (primitive.driver == "deconv") swap_axes(weights, has_groups ? 1 : 0, has_groups ? 2 : 1);
  if (has_groups) merge_with_next_axis(weights, 0);
  return weights;
}

}  // namespace

Translation translate_conv(const Primitive& primitive) {
  const Descriptor descriptor(primitive.descriptor, {"g", "mb", "ic", "oc"}, "iokspd");
  naive::Geometry geometry;
  Case test = window_case(primitive.driver == "deconv" ? "conv_transpose" : "conv", primitive,
                          descriptor, geometry);
  test.attrs["group"] = descriptor.find("g").value_or(1);
  test.inputs.push_back({conv_weights(primitive, descriptor, geometry.each(&Axis::kernel))});
  if (primitive.has_bias && primitive.pass != Primitive::backward_data)
    test.inputs.push_back({{test.dtype(), Dims{descriptor.required("oc")}}});
  if (test.op == "conv" && is_byte(test.dtype())) test = quantised_primitive(primitive, test);
  set_destination(primitive, test);
  return {{test}};
}

Translation translate_pool(const Primitive& primitive) {
  const Words algorithms{"max", "avg_p", "avg_include_padding", "avg_np", "avg_exclude_padding",
                         "avg"};
  const std::string_view algorithm = algorithm_of(primitive, "pooling_", "max");
  require_one_of("algorithm", algorithm, algorithms);
  const Descriptor descriptor(primitive.descriptor, {"mb", "ic"}, "iokspd");
  naive::Geometry geometry;
  Case test =
      window_case(algorithm == "max" ? "max_pool" : "avg_pool", primitive, descriptor, geometry);
  test.attrs["kernel_shape"] = geometry.each(&Axis::kernel);
  if (is_one_of(algorithm, {"avg_p", "avg_include_padding"}))
    test.attrs["count_include_pad"] = true;
  set_destination(primitive, test);
  return {{test}};
}

}  // namespace opjury::harness
