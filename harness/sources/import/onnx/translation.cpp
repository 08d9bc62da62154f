#include <algorithm>
#include <set>

#include "harness/sources/import/matmul.h"
#include "harness/sources/import/onnx/node.h"
#include "ops/error.h"
#include "ops/text.h"

namespace opjury::onnx_import {
namespace {

using harness::Case;

// With the first `count` inputs, of those that are there.
Case case_with_inputs(const char* op, const Node& node, size_t count) {
  Case test{op, {}, {{node.input(0).spec()}}};
  for (size_t i = 1; i < std::min(count, node.inputs.size()); ++i) {
    if (node.has_input(i)) test.inputs.push_back({node.input(i).spec()});
  }
  return test;
}

Case window_case(const char* op, const Node& node, std::initializer_list<const char*> own_lists) {
  Case test = window_call(op, node);
  test.inputs = case_with_inputs(op, node, 3).inputs;
  for (const char* name : own_lists) {
    if (!node.integers(name).empty()) test.attrs[name] = node.integers(name);
  }
  return test;
}

Case conv_transpose_case(const Node& node) {
  Case test = window_case("conv_transpose", node, {"output_padding", "output_shape"});
  // Some exporters write the batch and the channels too.
  Dims* shape = test.find<Dims>("output_shape");
  if (shape != nullptr && shape->size() == test.shape(0).size() && shape->size() > 2)
    shape->erase(shape->begin(), shape->begin() + 2);
  return test;
}

// Over all spatial axes.
Case global_pool_case(const Node& node, bool is_max) {
  Case test = case_with_inputs(is_max ? "max_pool" : "adaptive_avg_pool", node, 1);
  if (test.shape(0).size() < 3) throw Unsupported("it has no spatial axis");
  const Dims plane(test.shape(0).begin() + 2, test.shape(0).end());
  test.attrs[is_max ? "kernel_shape" : "output_size"] = is_max ? plane : Dims(plane.size(), 1);
  return test;
}

Case reduce_case(const Node& node) {
  const size_t rank = node.sizes(0).size();
  std::set<int64_t> axes;
  for (int64_t axis : node.integers("axes", 1)) axes.insert(from_front(axis, rank));
  if (axes.empty() && node.integer("noop_with_empty_axes", 0) != 0)
    throw Unsupported("it reduces no axis");
  bool is_whole = true;
  for (size_t axis = 0; !axes.empty() && axis < rank; ++axis)
    is_whole &= axes.contains(axis) || node.sizes(0)[axis] == 1;
  if (is_whole && node.op != "ReduceMean")
    return case_with_inputs(node.op == "ReduceMax" ? "reduce_max" : "reduce_min", node, 1);
  const bool is_spatial = !axes.empty() && *axes.begin() == 2 && axes.size() == rank - 2;
  if (is_spatial && rank <= 5 && node.op != "ReduceMin")
    return global_pool_case(node, node.op == "ReduceMax");
  throw Unsupported("no counterpart reduces these axes");
}

Case activation_case(const Node& node) {
  Case test = case_with_inputs("activation", node, 1);
  test.attrs["mode"] = node.op == "LeakyRelu" ? "leaky_relu" : lowercase(node.op);
  if (node.attributes.contains("alpha")) test.attrs["alpha"] = node.real("alpha", 0);
  return test;
}

Case reshape_case(const Node& node, const Value& output) {
  Case test = case_with_inputs("reshape", node, 1);
  const bool is_spelled = node.op == "Reshape" && (!node.has_input(1) || node.input(1).integers());
  if (!is_spelled && !output.has_sizes()) throw UnknownShape("'shape' is only known at run time");
  const Dims shape = is_spelled ? node.integers("shape", 1) : *output.shape;
  test.attrs["shape"] = shape;
  if (std::ranges::count(shape, 0) > 0 && (!is_spelled || node.integer("allowzero", 0) != 0))
    test.attrs["allowzero"] = true;
  return test;
}

Case gather_case(const Node& node) {
  Case test = case_with_inputs("index_select", node, 1);
  TensorSpec index = node.input(1).spec();
  while (index.shape->size() > 1) harness::merge_with_next_axis(index, 0);
  test.inputs.push_back({index});
  test.attrs["axis"] = node.integer("axis", 0);
  return test;
}

Case pad_case(const Node& node) {
  if (node.attribute("mode").s() != "reflect") throw Unsupported("its mode is not reflect");
  Case test = case_with_inputs("reflection_pad", node, 1);
  const Dims all = node.full_pads();
  Dims& shape = test.shape(0);
  const int64_t rank = std::ssize(shape);
  int64_t plain = 0;
  while (plain < std::min<int64_t>(rank - 1, std::max<int64_t>(rank - 3, 2)) && all[plain] == 0 &&
         all[rank + plain] == 0)
    ++plain;
  if (rank == 0 || rank - plain > 3) throw Unsupported("it pads more than the last 3 axes");
  Dims pads(all.begin() + plain, all.begin() + rank);
  pads.insert(pads.end(), all.begin() + rank + plain, all.end());
  test.attrs["pads"] = pads;
  // The axes before the padded ones become [C] or [N, C].
  if (plain == 0) shape.insert(shape.begin(), 1);
  for (; plain > 2; --plain) harness::merge_with_next_axis(test.inputs[0].spec, 0);
  return test;
}

Case single_case(const Node& node, const Value& output) {
  if (node.domain == "com.microsoft" && node.op == "Inverse")
    return case_with_inputs("inverse", node, 1);
  if (!node.domain.empty()) throw Unsupported("no counterpart");
  if (node.op == "ConvTranspose") return conv_transpose_case(node);
  if (node.op == "MaxPool") return window_case("max_pool", node, {"kernel_shape"});
  if (node.op == "AveragePool") return window_case("avg_pool", node, {"kernel_shape"});
  if (node.op == "GlobalMaxPool") return global_pool_case(node, true);
  if (node.op == "GlobalAveragePool") return global_pool_case(node, false);
  if (node.is({"ReduceMax", "ReduceMin", "ReduceMean"})) return reduce_case(node);
  if (node.is({"Relu", "LeakyRelu", "Elu", "Sigmoid", "Tanh"})) return activation_case(node);
  if (node.op == "Abs") return case_with_inputs("abs", node, 1);
  if (node.op == "Bernoulli") return case_with_inputs("bernoulli", node, 1);
  if (node.is({"Reshape", "Flatten", "Squeeze", "Unsqueeze"})) return reshape_case(node, output);
  if (node.op == "Gather") return gather_case(node);
  if (node.op == "Pad") return pad_case(node);
  if (node.op != "Concat") throw Unsupported("no counterpart");
  Case test = case_with_inputs("concat", node, node.inputs.size());
  test.attrs["axis"] = node.integer("axis", 1);
  return test;
}

}  // namespace

Case window_call(const char* op, const Node& node) {
  Case test{op};
  for (const char* name : {"strides", "dilations", "pads"}) {
    if (!node.integers(name).empty()) test.attrs[name] = node.integers(name);
  }
  const std::string auto_pad = node.attribute("auto_pad").s();
  if (!auto_pad.empty() && auto_pad != "NOTSET") test.attrs.erase("pads");
  if (auto_pad.starts_with("SAME")) test.attrs["auto_pad"] = auto_pad;
  // With VALID, ceil_mode has no effect.
  if (node.integer("ceil_mode", 0) != 0 && auto_pad != "VALID") test.attrs["ceil_mode"] = true;
  if (node.integer("count_include_pad", 0) != 0) test.attrs["count_include_pad"] = true;
  if (node.attributes.contains("group")) test.attrs["group"] = node.integer("group", 1);
  if (node.outputs > 1) test.attrs["return_indices"] = true;
  return test;
}

harness::Translation translate(const Node& node, const Value& output) {
  if (!node.domain.empty() && node.domain != "com.microsoft") throw Unsupported("no counterpart");
  if (const auto call = translate_product(node, output)) return *call;
  if (const auto call = translate_norm(node, output)) return *call;
  if (const auto call = translate_attention(node)) return *call;
  return {{single_case(node, output)}};
}

}  // namespace opjury::onnx_import
