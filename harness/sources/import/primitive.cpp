#include "harness/sources/import/primitive.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/operators/calls.h"
#include "harness/sources/import/matmul.h"
#include "harness/sources/import/primitive_cases.h"

namespace opjury::harness {
namespace {

constexpr int64_t kDefaultBatch = 2;

Dims strides_like_source(const Primitive& primitive, const Dims& shape) {
  return primitive.sources[0].strides.empty() ? strides_of(spec_in(primitive.sources[0], shape))
                                              : row_major_strides(shape);
}

Translation translate_concat(const Primitive& primitive) {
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
  return {{test}};
}

Translation translate_eltwise(const Primitive& primitive) {
  Dims shape = shapes_in(primitive.descriptor)[0];
  std::string_view algorithm = algorithm_of(primitive, "eltwise_", "relu");
  // These suffixes only tell a backward pass what it will be given.
  algorithm = algorithm.substr(0, std::min(algorithm.find("_use_dst"), algorithm.find("_dst")));
  if (!is_one_of(algorithm, {"relu", "elu", "logistic", "tanh", "abs"}))
    throw Unsupported(fmt::format("{} has no counterpart", algorithm));
  if (primitive.batch > 0) shape[0] = primitive.batch;
  Case test{"abs", {}, {{spec_in(primitive.sources[0], shape)}}};
  if (algorithm == "abs") return {{test}};
  test.op = "activation";
  const bool is_leaky = algorithm == "relu" && primitive.alpha != 0;
  test.attrs["mode"] = std::string(is_leaky                  ? "leaky_relu"
                                   : algorithm == "logistic" ? "sigmoid"
                                                             : algorithm);
  if (is_leaky || algorithm == "elu") test.attrs["alpha"] = primitive.alpha;
  return {{test}};
}

Translation translate_reduction(const Primitive& primitive) {
  const std::vector<Dims> shapes = shapes_in(primitive.descriptor);
  const std::string_view algorithm = algorithm_of(primitive, "reduction_", "sum");
  if (!is_one_of(algorithm, {"max", "min"}))
    throw Unsupported(fmt::format("{} has no counterpart", algorithm));
  if (checked_element_count(shapes.back()) != 1) throw Unsupported("it keeps some axes");
  const Case test{
      fmt::format("reduce_{}", algorithm), {}, {{spec_in(primitive.sources[0], shapes[0])}}};
  return {{test}};
}

// dY lies as the destination does.
void make_gradient(const Primitive& primitive, Case& test) {
  require_dtype(test);
  const Dims shape = *outputs_of(test.call())[0].shape;
  test.op += "_grad";
  if (!is_one_of(test.op, operator_names())) throw Unsupported("a backward pass");
  const std::optional<Dims> strides = primitive.destination.strides_for(shape);
  test.inputs.push_back(
      {{test.dtype(), shape, strides ? *strides : strides_like_source(primitive, shape)}});
  test.out.reset();
}

Translation translate_pass(Primitive primitive, PrimitiveTranslation* translate_forward) {
  Memory& destination = primitive.destination;
  if (is_one_of(destination.type, {"", "undef"})) destination.type = primitive.sources[0].type;
  const Memory result = primitive.pass == Primitive::forward         ? destination
                        : primitive.pass == Primitive::backward_data ? primitive.sources[0]
                                                                     : primitive.weights;
  // What a backward pass writes may be wider than what it reads, and is an input of ours.
  if (primitive.pass == Primitive::backward_data) primitive.sources[0].type = destination.type;
  if (primitive.pass == Primitive::backward_weights)
    primitive.weights.type = primitive.sources[0].type;

  Translation call = translate_forward(primitive);
  for (Case& test : call.cases) {
    if (primitive.pass != Primitive::forward) make_gradient(primitive, test);
    test.name = primitive.name;
  }
  const bool is_quantised = call.cases[0].op.starts_with("qlinear");
  if (primitive.has_post_ops) call.left_out.insert(kPostOps);
  if (!primitive.scales.empty() && !is_quantised) call.left_out.insert("scales and zero points");
  if (is_quantised ? !is_one_of(result.type, {"u8", "s8"})
                   : result.type != primitive.sources[0].type)
    call.left_out.insert(kResultType);
  return call;
}

}  // namespace

TensorSpec spec_in(const Memory& memory, const Dims& shape) {
  if (!checked_element_count(shape)) throw Unsupported(kPastLimits);
  return {memory.dtype(), shape, memory.strides_for(shape).value_or(row_major_strides(shape))};
}

TensorSpec weights_of(const Primitive& primitive, const Dims& shape) {
  TensorSpec weights = spec_in(primitive.weights, shape);
  const DType data = primitive.sources[0].dtype();
  if (weights.dtype != data && !(is_byte(weights.dtype) && is_byte(data)))
    throw Unsupported("the source and the weights differ in type");
  return weights;
}

int64_t batch_of(const Primitive& primitive, const Descriptor& descriptor) {
  return primitive.batch > 0 ? primitive.batch : descriptor.find("mb").value_or(kDefaultBatch);
}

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

void set_destination(const Primitive& primitive, Case& test) {
  require_dtype(test);
  const Dims shape = *outputs_of(test.call())[0].shape;
  const std::optional<Dims> strides = primitive.destination.strides_for(shape);
  if (strides && !same_layout(shape, *strides, strides_like_source(primitive, shape)))
    test.out = {*strides};
}

void Primitive::add_scales(std::string_view attribute, std::string_view value) {
  if (attribute.starts_with("attr-")) attribute.remove_prefix(std::string_view("attr-").size());
  if (!is_one_of(attribute, {"oscale", "scales", "zero-points", "zero_points"})) return;
  for (std::string_view entry : split(value, '+')) {
    if (!entry.empty() && entry.find("none") == std::string_view::npos)
      scales.push_back((attribute == "oscale" ? "out:" : "") + std::string(entry));
  }
}

void add_primitive(const Primitive& primitive, const Origin& origin, CaseCollector& collector) {
  static const std::map<std::string, PrimitiveTranslation*> kTranslations = {
      {"conv", translate_conv},        {"deconv", translate_conv},
      {"pool", translate_pool},        {"concat", translate_concat},
      {"ip", translate_inner_product}, {"matmul", translate_matmul},
      {"eltwise", translate_eltwise},  {"reduction", translate_reduction},
      {"softmax", translate_softmax},  {"lnorm", translate_norm},
      {"sdpa", translate_attention}};
  const auto translation = kTranslations.find(primitive.driver);
  if (translation == kTranslations.end()) return collector.skip(origin, "no counterpart");
  collector.add(origin, [&] {
    Translation call = translate_pass(primitive, translation->second);
    if (primitive.sources[0].is_blocked() || primitive.weights.is_blocked())
      collector.note("blocked layouts become row-major");
    return call;
  });
}

}  // namespace opjury::harness
