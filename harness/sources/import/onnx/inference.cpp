// The library's inference, a node at a time, so that it sees the shapes that earlier nodes
// computed. Distributions ship ONNX 1.12, which ends at opset 17, so later forms are first said in
// its terms.

#include <onnx/defs/schema.h>

#include <algorithm>

#include "harness/sources/import/onnx/node.h"
#include "ops/error.h"

namespace opjury::onnx_import {
namespace {

constexpr int64_t kLastSharedOpset = 17;

class NodeContext final : public onnx::InferenceContext {
 public:
  explicit NodeContext(const Node& node) : node_(node), outputs_(node.outputs) {
    for (const std::optional<Value>& input : node.inputs) {
      types_.push_back(input ? std::optional(type_proto(*input)) : std::nullopt);
      data_.push_back(input ? tensor_proto(*input) : std::nullopt);
    }
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    return node_.attributes.contains(name) ? node_.attributes.at(name) : nullptr;
  }
  size_t getNumInputs() const override { return types_.size(); }
  const onnx::TypeProto* getInputType(size_t index) const override {
    return types_.at(index) ? &*types_[index] : nullptr;
  }
  const onnx::TensorProto* getInputData(size_t index) const override {
    return index < data_.size() && data_[index] ? &*data_[index] : nullptr;
  }
  size_t getNumOutputs() const override { return outputs_.size(); }
  onnx::TypeProto* getOutputType(size_t index) override { return &outputs_.at(index); }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string&) override {
    return nullptr;
  }
  const onnx::SparseTensorProto* getInputSparseData(size_t) const override { return nullptr; }
  const onnx::TensorShapeProto* getSymbolicInput(size_t) const override { return nullptr; }

 private:
  const Node& node_;
  std::vector<std::optional<onnx::TypeProto>> types_;
  std::vector<std::optional<onnx::TensorProto>> data_;
  std::vector<onnx::TypeProto> outputs_;
};

void spell_out_split(Node& node) {
  const int64_t size = node.sizes(0)[from_front(node.integer("axis", 0), node.sizes(0).size())];
  const auto parts = static_cast<int64_t>(node.outputs);
  Dims sizes(parts, size / parts + (size % parts != 0 ? 1 : 0));
  sizes.back() = size - (parts - 1) * sizes[0];
  node.inputs = {node.input(0), integer_list(sizes)};
}

// Gives `scales` or `sizes` an entry for every axis.
void spell_out_resize(Node& node) {
  const std::string policy = node.attribute("keep_aspect_ratio_policy").s();
  if (!policy.empty() && policy != "stretch") throw Unsupported("it keeps an aspect ratio");
  const Dims axes = node.integers("axes");
  if (axes.empty()) return;
  const size_t index = node.has_input(3) ? 3 : 2;
  const Numbers given = node.input(index).numbers.value();
  const Dims& sizes = node.sizes(0);
  Numbers all = index == 3 ? Numbers(sizes.begin(), sizes.end()) : Numbers(sizes.size(), 1);
  for (size_t i = 0; i < axes.size(); ++i) all[from_front(axes[i], sizes.size())] = given.at(i);
  node.inputs[index] = {node.input(index).type, Dims{std::ssize(all)}, all};
}

void say_in_shared_opset(Node& node) {
  if (node.opset <= kLastSharedOpset || !node.domain.empty()) return;
  node.opset = kLastSharedOpset;
  // ReduceSum was the first to take its axes as an input, and MaxPool to have dilations.
  if (node.op.starts_with("Reduce")) node.op = "ReduceSum";
  if (node.is({"AveragePool", "LpPool"})) node.op = "MaxPool";
  if (node.is({"BitwiseAnd", "BitwiseOr", "BitwiseXor"})) node.op = "Add";
  if (node.op == "DeformConv") {
    node.op = "Conv";
    node.inputs.resize(2);
  }
  if (node.op == "Split" && !node.has_input(1)) spell_out_split(node);
  if (node.op == "Resize") spell_out_resize(node);
  if (node.op == "Pad" && node.has_input(3))
    node.inputs = {node.input(0), integer_list(node.full_pads())};
}

// ONNX Runtime's operators on bytes follow each tensor with its scale and its zero point.
bool drop_quantisation(Node& node) {
  if (node.integer("channels_last", 0) != 0) return false;
  if (node.op == "QGemm") {
    constexpr size_t kResultZeroPoint = 8;
    const int32_t type = node.has_input(kResultZeroPoint) ? node.input(kResultZeroPoint).type
                                                          : onnx::TensorProto::FLOAT;
    node.inputs = {Value{type, node.sizes(0)}, Value{type, node.sizes(3)}};
  } else if (node.is({"QLinearAdd", "QLinearMul"})) {
    node.inputs = {node.input(0), node.input(3)};
  } else if (node.is({"QLinearAveragePool", "QLinearGlobalAveragePool"})) {
    node.inputs = {node.input(0)};
  } else if (node.op == "QLinearConcat") {
    std::vector<std::optional<Value>> tensors;
    for (size_t i = 2; i < node.inputs.size(); i += 3) tensors.push_back(node.inputs[i]);
    node.inputs = std::move(tensors);
  } else {
    return false;
  }
  node.op = node.op == "QGemm" ? "Gemm" : node.op.substr(std::string_view("QLinear").size());
  return true;
}

// ONNX Runtime's forms of standard operators, as far as their shapes go.
void say_in_standard_domain(Node& node) {
  if (node.domain != "com.microsoft") return;
  if (node.op == "DynamicQuantizeLSTM") {
    node.op = "LSTM";
    node.inputs.resize(3);
  } else if (node.is({"DynamicQuantizeMatMul", "MatMulIntegerToFloat", "FusedMatMul"})) {
    if (node.integer("transBatchA", 0) != 0 || node.integer("transBatchB", 0) != 0) return;
    const int32_t type = node.input(node.op == "MatMulIntegerToFloat" ? 2 : 0).type;
    node.inputs = {Value{type, node.sizes(0)}, Value{type, node.sizes(1)}};
    for (size_t i = 0; i < 2; ++i) {
      Dims& shape = *node.inputs[i]->shape;
      if (node.integer(i == 0 ? "transA" : "transB", 0) != 0 && shape.size() > 1)
        std::swap(shape[shape.size() - 2], shape.back());
    }
    node.op = "MatMul";
  } else if (!node.is({"QuantizeLinear", "DequantizeLinear"}) && !drop_quantisation(node)) {
    return;
  }
  node.domain.clear();
  node.opset = kLastSharedOpset;
}

// The library trusts a model to have passed its checker, and crashes on some that would not.
void check_form(const Node& node, const onnx::OpSchema& schema) {
  for (size_t i = 0; i < std::max<size_t>(node.inputs.size(), schema.min_input()); ++i) {
    const bool is_given = node.has_input(i) || std::cmp_less(i, schema.min_input());
    if (is_given && node.input(i).type == onnx::TensorProto::UNDEFINED)
      throw Unsupported("an input's type is unknown");
  }
  for (const auto& [name, attribute] : schema.attributes()) {
    if (attribute.required && !node.attributes.contains(name))
      throw Unsupported("'" + name + "' is missing");
  }
  if (std::ranges::count(node.integers("strides"), 0) > 0) throw Unsupported("a stride is 0");
}

}  // namespace

std::vector<Value> infer_outputs(Node node) {
  if (std::optional<Value> output = sequence_output(node)) return {*output};
  if (std::optional<std::vector<Value>> outputs = outputs_by_own_rule(node)) {
    for (Value& output : *outputs) {
      if (output.shape) output.shape = bounded(*output.shape);
    }
    return *outputs;
  }
  // The library has no rule for the first two, and knows the last only from its opset on.
  if (node.is({"GreaterOrEqual", "LessOrEqual"})) node.op = "Greater";
  if (node.op == "LayerNormalization") node.opset = kLastSharedOpset;
  say_in_standard_domain(node);
  const bool takes_scale_type = node.op == "DequantizeLinear" && node.opset > kLastSharedOpset;
  say_in_shared_opset(node);
  const int opset = static_cast<int>(std::clamp<int64_t>(node.opset, 0, INT32_MAX));
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op, opset, node.domain);
  if (schema == nullptr) throw Unsupported("the ONNX library has no rule for it");
  check_form(node, *schema);
  NodeContext context(node);
  schema->GetTypeAndShapeInferenceFunction()(context);
  std::vector<Value> outputs;
  outputs.reserve(node.outputs);
  for (size_t i = 0; i < node.outputs; ++i) outputs.push_back(value_of(*context.getOutputType(i)));
  if (takes_scale_type) outputs[0].type = node.input(1).type;
  if (node.op == "QuantizeLinear" && node.integer("output_dtype", 0) != 0)
    outputs[0].type = static_cast<int32_t>(node.integer("output_dtype", 0));
  return outputs;
}

}  // namespace opjury::onnx_import
