#include "harness/sources/import/primitive.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "harness/operators/calls.h"
#include "harness/sources/import/descriptor.h"
#include "harness/sources/import/matmul.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

using naive::Axis;

constexpr int64_t kDefaultBatch = 2;

TensorSpec spec_in(const Memory& memory, const Dims& shape) {
  if (!checked_element_count(shape)) throw Unsupported(kPastLimits);
  return {memory.dtype(), shape, memory.strides_for(shape).value_or(row_major_strides(shape))};
}

TensorSpec weights_of(const Primitive& primitive, const Dims& shape) {
  TensorSpec weights = spec_in(primitive.weights, shape);
  if (weights.dtype != primitive.sources[0].dtype())
    throw Unsupported("the source and the weights differ in type");
  return weights;
}

int64_t batch_of(const Primitive& primitive, const Descriptor& descriptor) {
  return primitive.batch > 0 ? primitive.batch : descriptor.find("mb").value_or(kDefaultBatch);
}

// Without `prefix`, which logs write and batch files may.
std::string_view algorithm_of(const Primitive& primitive, std::string_view prefix,
                              std::string_view usual) {
  const std::string_view name = primitive.algorithm;
  return name.empty() ? usual : name.substr(name.starts_with(prefix) ? prefix.size() : 0);
}

std::vector<Dims> shapes_in(std::string_view descriptor) {
  if (descriptor.find('*') != std::string_view::npos)
    throw Unsupported("its sizes are only known at run time");
  std::vector<Dims> shapes;
  for (std::string_view shape : split(descriptor, ':'))
    shapes.push_back(sizes_in("the descriptor", shape));
  return shapes;
}

// A destination is the caller's buffer only where its layout is not simply the source's.
void set_destination(const Primitive& primitive, Case& test) {
  require_dtype(test);
  const Memory& memory = primitive.destination;
  const Dims shape = *outputs_of(test.call())[0].shape;
  const std::optional<Dims> strides = memory.strides_for(shape);
  const Dims usual = primitive.sources[0].strides.empty()
                         ? strides_of(spec_in(primitive.sources[0], shape))
                         : row_major_strides(shape);
  if (strides && !same_layout(shape, *strides, usual)) test.out = {*strides};
}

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

Case conv_case(const Primitive& primitive) {
  const Descriptor descriptor(primitive.descriptor, {"g", "mb", "ic", "oc"}, "iokspd");
  naive::Geometry geometry;
  Case test = window_case(primitive.driver == "deconv" ? "conv_transpose" : "conv", primitive,
                          descriptor, geometry);
  test.attrs["group"] = descriptor.find("g").value_or(1);
  test.inputs.push_back({conv_weights(primitive, descriptor, geometry.each(&Axis::kernel))});
  if (primitive.has_bias) test.inputs.push_back({{test.dtype(), Dims{descriptor.required("oc")}}});
  set_destination(primitive, test);
  return test;
}

Case pool_case(const Primitive& primitive) {
  const Words algorithms{"max", "avg_p", "avg_include_padding", "avg_np", "avg_exclude_padding",
                         "avg"};
  const std::string_view algorithm = algorithm_of(primitive, "pooling_", "max");
  if (!is_one_of(algorithm, algorithms)) {
    throw BadInput(
        fmt::format("unknown algorithm '{}'; {}", algorithm, suggest(algorithm, algorithms)));
  }
  const Descriptor descriptor(primitive.descriptor, {"mb", "ic"}, "iokspd");
  naive::Geometry geometry;
  Case test =
      window_case(algorithm == "max" ? "max_pool" : "avg_pool", primitive, descriptor, geometry);
  test.attrs["kernel_shape"] = geometry.each(&Axis::kernel);
  if (is_one_of(algorithm, {"avg_p", "avg_include_padding"}))
    test.attrs["count_include_pad"] = true;
  set_destination(primitive, test);
  return test;
}

Case concat_case(const Primitive& primitive) {
  const std::vector<Dims> shapes = shapes_in(primitive.descriptor);
  const std::vector<Memory>& sources = primitive.sources;
  if (sources.size() != 1 && sources.size() != shapes.size())
    throw BadInput(fmt::format("{} tags do not suit {} inputs", sources.size(), shapes.size()));
  Case test{"concat", {{"axis", primitive.axis}}};
  for (size_t i = 0; i < shapes.size(); ++i) {
    test.inputs.push_back({spec_in(sources[i % sources.size()], shapes[i])});
    if (test.inputs[i].spec.dtype != test.dtype()) throw Unsupported("the sources differ in type");
  }
  set_destination(primitive, test);
  return test;
}

Case matmul_primitive_case(const Primitive& primitive) {
  std::vector<Dims> shapes;
  if (primitive.descriptor.starts_with('m')) {
    // Version 2 also takes "mb2m3n4k5".
    const Descriptor sizes(primitive.descriptor, {"mb", "m", "n", "k"});
    shapes = {{sizes.required("m"), sizes.required("k")},
              {sizes.required("k"), sizes.required("n")}};
    for (size_t i = 0; sizes.find("mb") && i < 2; ++i)
      shapes[i].insert(shapes[i].begin(), sizes.required("mb"));
  } else {
    shapes = shapes_in(primitive.descriptor);
  }
  if (shapes.size() < 2) throw BadInput("a matmul's descriptor has two shapes, such as 2x3:3x4");
  Case test =
      matmul_case(spec_in(primitive.sources[0], shapes[0]), weights_of(primitive, shapes[1]));
  if (test.op != "gemm" || shapes[0].size() != 2 || shapes[1].size() != 2) return test;
  const Dims product{shapes[0][0], shapes[1][1]};
  const std::optional<Dims> strides = primitive.destination.strides_for(product);
  if (strides && !same_layout(product, *strides, row_major_strides(product))) test.out = {*strides};
  return test;
}

// Its weights are [N, K...], so B is their transpose.
Case inner_product_case(const Primitive& primitive) {
  const Descriptor descriptor(primitive.descriptor, {"mb", "ic", "oc"}, "i");
  Dims shape{batch_of(primitive, descriptor), descriptor.required("ic")};
  for (char letter : descriptor.spatial_letters("i"))
    shape.push_back(descriptor.required({'i', letter}));
  TensorSpec a = spec_in(primitive.sources[0], shape);
  shape[0] = descriptor.required("oc");
  TensorSpec b = weights_of(primitive, shape);
  while (a.shape->size() > 2) {
    merge_with_next_axis(a, 1);
    merge_with_next_axis(b, 1);
  }
  swap_axes(b, 0, 1);
  return matmul_case(a, b);
}

Case eltwise_case(const Primitive& primitive) {
  Dims shape = shapes_in(primitive.descriptor)[0];
  std::string_view algorithm = algorithm_of(primitive, "eltwise_", "relu");
  // These suffixes only tell a backward pass what it will be given.
  algorithm = algorithm.substr(0, std::min(algorithm.find("_use_dst"), algorithm.find("_dst")));
  if (!is_one_of(algorithm, {"relu", "elu", "logistic", "tanh", "abs"}))
    throw Unsupported(fmt::format("{} has no counterpart", algorithm));
  if (primitive.batch > 0) shape[0] = primitive.batch;
  Case test{"abs", {}, {{spec_in(primitive.sources[0], shape)}}};
  if (algorithm == "abs") return test;
  test.op = "activation";
  const bool is_leaky = algorithm == "relu" && primitive.alpha != 0;
  test.attrs["mode"] = std::string(is_leaky                  ? "leaky_relu"
                                   : algorithm == "logistic" ? "sigmoid"
                                                             : algorithm);
  if (is_leaky || algorithm == "elu") test.attrs["alpha"] = primitive.alpha;
  return test;
}

Case reduction_case(const Primitive& primitive) {
  const std::vector<Dims> shapes = shapes_in(primitive.descriptor);
  const std::string_view algorithm = algorithm_of(primitive, "reduction_", "sum");
  if (!is_one_of(algorithm, {"max", "min"}))
    throw Unsupported(fmt::format("{} has no counterpart", algorithm));
  if (checked_element_count(shapes.back()) != 1) throw Unsupported("it keeps some axes");
  return {fmt::format("reduce_{}", algorithm), {}, {{spec_in(primitive.sources[0], shapes[0])}}};
}

// Throws only BadInput, so that a mistake shows even in a problem that gives no case.
void check_wording(const Primitive& primitive, Case (*translate)(const Primitive&)) {
  try {
    translate(primitive);
  } catch (const Unsupported&) {
  } catch (const InvalidCall&) {
  }
}

}  // namespace

void add_primitive(const Primitive& primitive, const Origin& origin, CaseCollector& collector) {
  static const std::map<std::string, Case (*)(const Primitive&)> kTranslations = {
      {"conv", conv_case},       {"deconv", conv_case},        {"pool", pool_case},
      {"concat", concat_case},   {"ip", inner_product_case},   {"matmul", matmul_primitive_case},
      {"eltwise", eltwise_case}, {"reduction", reduction_case}};
  const auto translation = kTranslations.find(primitive.driver);
  if (translation == kTranslations.end()) return collector.skip(origin, "no counterpart");
  collector.add(origin, [&] {
    if (primitive.is_backward) {
      check_wording(primitive, translation->second);
      throw Unsupported("a backward pass");
    }
    Case test = translation->second(primitive);
    test.name = primitive.name;
    if (primitive.has_fused_work) collector.note("post-ops, scales and zero points are left out");
    if (primitive.sources[0].is_blocked() || primitive.weights.is_blocked())
      collector.note("blocked layouts become row-major");
    return test;
  });
}

}  // namespace opjury::harness
