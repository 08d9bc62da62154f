#include "harness/sources/import/onnx/walker.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>

namespace opjury::onnx_import {
namespace {

constexpr int kDeepestGraph = 64;
constexpr int64_t kMostNodes = 1'000'000;
constexpr int64_t kScanWithoutBatch = 9;

// Fields of IR versions 9 and 10, which ONNX 1.12 keeps without knowing them.
constexpr int kNodeOverload = 8;
constexpr int kFunctionDefaults = 11;
constexpr int kFunctionValueInfo = 12;
constexpr int kFunctionOverload = 13;

// By its number, and so alike whether or not the library knows the field.
template <class Message>
std::vector<std::string> later_field(const Message& message, int number) {
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(message.SerializeAsString());
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == field.TYPE_LENGTH_DELIMITED)
      values.emplace_back(field.length_delimited());
  }
  return values;
}

template <class Message>
std::string function_key(const Message& message, const std::string& name, int overload_field) {
  const std::vector<std::string> overloads = later_field(message, overload_field);
  return fmt::format("{}:{}:{}", message.domain(), name, overloads.empty() ? "" : overloads[0]);
}

std::string plain_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

// What a model declares counts only where inference leaves a gap.
void complete(Value& value, const Value& declared) {
  if (value.type == onnx::TensorProto::UNDEFINED) value.type = declared.type;
  if (!value.shape) value.shape = declared.shape;
  if (!declared.shape || declared.shape->size() != value.shape->size()) return;
  for (size_t axis = 0; axis < value.shape->size(); ++axis) {
    if (value.shape->at(axis) == kUnknown) value.shape->at(axis) = declared.shape->at(axis);
  }
}

Value without_elements(const Value& value) {
  return {.type = value.type, .shape = value.shape, .cause = value.cause, .source = value.source};
}

// What holds of a tensor that may be either.
Value common_part(const Value& first, const Value& second) {
  if (first.integers() && first.numbers == second.numbers && first.shape == second.shape)
    return first;
  Value common = without_elements(first);
  if (common.cause.empty()) common.cause = second.cause;
  if (second.source)
    common.source = !first.source || first.source == second.source ? *second.source : "";
  if (!second.shape || (first.shape && first.shape->size() != second.shape->size()))
    common.shape.reset();
  for (size_t axis = 0; common.shape && axis < common.shape->size(); ++axis) {
    if (common.shape->at(axis) != second.shape->at(axis)) common.shape->at(axis) = kUnknown;
  }
  return common;
}

// How often a body runs, given what one round gives.
int64_t rounds_of(const Node& node, const std::vector<Value>& outputs) {
  const auto only = [](const Value& value) {
    const Dims numbers = value.integers().value_or(Dims{});
    return numbers.size() == 1 ? std::max<int64_t>(numbers[0], 0) : kUnknown;
  };
  if (node.op == "Loop") {
    const bool runs_to_its_count =
        node.has_input(0) && (!node.has_input(1) || (only(node.input(1)) == 1 && !outputs.empty() &&
                                                     only(outputs[0]) == 1));
    return runs_to_its_count ? only(node.input(0)) : kUnknown;
  }
  const Value& scanned = node.input(node.inputs.size() - node.integer("num_scan_inputs", 0));
  const Dims axes = node.integers("scan_input_axes");
  if (!scanned.shape) return kUnknown;
  return scanned.shape->at(from_front(axes.empty() ? 0 : axes[0], scanned.shape->size()));
}

// What a Loop's or Scan's body gets on its first round, without the values that will change.
std::vector<Value> body_inputs(const Node& node) {
  std::vector<Value> inputs;
  inputs.reserve(node.inputs.size());
  for (const auto& input : node.inputs)
    inputs.push_back(input ? without_elements(*input) : Value{});
  if (node.op == "Loop") {
    inputs.resize(std::max<size_t>(inputs.size(), 2));
    inputs[0] = {onnx::TensorProto::INT64, Dims{}};
    // No round starts unless it is true.
    inputs[1] = {onnx::TensorProto::BOOL, Dims{}, Numbers{1}};
    return inputs;
  }
  const int64_t scanned = node.integer("num_scan_inputs", 0);
  if (scanned < 1 || scanned > std::ssize(inputs)) return {};
  // The first Scan had a batch axis too.
  if (node.opset < kScanWithoutBatch) return {};
  Dims axes = node.integers("scan_input_axes");
  axes.resize(scanned);
  for (int64_t i = 0; i < scanned; ++i) {
    std::optional<Dims>& shape = inputs[inputs.size() - scanned + i].shape;
    if (shape) shape->erase(shape->begin() + from_front(axes[i], shape->size()));
  }
  return inputs;
}

}  // namespace

Value Walker::Frame::find(const std::string& name) const {
  const auto found = values.find(name);
  return found != values.end() ? found->second : outer != nullptr ? outer->find(name) : Value{};
}

Walker::Walker(const onnx::ModelProto& model, std::filesystem::path folder, const Sizes& sizes,
               Unknowns& unknowns, Visit visit)
    : model_(model),
      folder_(std::move(folder)),
      sizes_(sizes),
      unknowns_(unknowns),
      visit_(std::move(visit)) {
  for (const onnx::FunctionProto& function : model.functions())
    functions_[function_key(function, function.name(), kFunctionOverload)] = &function;
}

void Walker::walk() {
  std::vector<Value> inputs;
  for (const onnx::ValueInfoProto& input : model_.graph().input())
    inputs.push_back(sizes_.input(input));
  const AttributeTable none;
  walk_graph(model_.graph(), {nullptr, &model_.opset_import(), &none, 0}, inputs);
}

std::vector<Value> Walker::walk_graph(const onnx::GraphProto& graph, const Frame& outer,
                                      const std::vector<Value>& inputs) {
  Frame frame{&outer, outer.opsets, outer.arguments, outer.depth + 1};
  for (int i = 0; i < graph.input_size(); ++i) {
    Value& value = frame.values[graph.input(i).name()] = i < inputs.size() ? inputs[i] : Value{};
    complete(value, sizes_.declared(graph.input(i).type()));
  }
  for (const onnx::TensorProto& weights : graph.initializer())
    frame.values[weights.name()] = value_of(weights, folder_);
  for (const onnx::SparseTensorProto& weights : graph.sparse_initializer()) {
    onnx::TensorProto outline;
    outline.set_data_type(weights.values().data_type());
    *outline.mutable_dims() = weights.dims();
    frame.values[weights.values().name()] = value_of(outline, folder_);
  }
  for (const auto* list : {&graph.value_info(), &graph.output()}) {
    for (const onnx::ValueInfoProto& info : *list)
      complete(frame.declared[info.name()], sizes_.declared(info.type()));
  }
  walk_nodes(graph.node(), frame);
  std::vector<Value> outputs;
  for (const onnx::ValueInfoProto& output : graph.output())
    outputs.push_back(frame.find(output.name()));
  return outputs;
}

void Walker::walk_nodes(const Nodes& nodes, Frame& frame) {
  if (frame.depth > kDeepestGraph)
    throw harness::BadInput(fmt::format("graphs and functions nest over {} deep", kDeepestGraph));
  for (const onnx::NodeProto& proto : nodes) {
    if (++visited_ > kMostNodes)
      throw harness::BadInput(fmt::format("the model has over {} nodes", kMostNodes));
    const Node node = resolve(proto, frame);
    const auto function =
        node.is({"Constant"}) || functions_.empty()
            ? functions_.end()
            : functions_.find(function_key(proto, proto.op_type(), kNodeOverload));
    std::vector<Value> outputs;
    if (function != functions_.end()) {
      outputs = call(*function->second, node, frame);
    } else if (node.op == "Constant") {
      outputs = {constant(node)};
    } else if (node.op == "If") {
      outputs = walk_branches(node, frame);
    } else if (node.is({"Loop", "Scan", "SequenceMap"})) {
      outputs = walk_body(node, frame);
    } else if (node.outputs > 0) {
      outputs = visit_(node);
    }
    outputs.resize(node.outputs);
    for (int i = 0; i < outputs.size(); ++i) {
      complete(outputs[i], frame.declared[proto.output(i)]);
      unknowns_.settle(node, proto.output(i), outputs[i]);
      frame.values[proto.output(i)] = std::move(outputs[i]);
    }
  }
}

std::vector<Value> Walker::call(const onnx::FunctionProto& function, const Node& node,
                                const Frame& caller) {
  AttributeTable arguments = node.attributes;
  std::list<onnx::AttributeProto> defaults;
  for (const std::string& bytes : later_field(function, kFunctionDefaults)) {
    if (defaults.emplace_back().ParseFromString(bytes))
      arguments.emplace(defaults.back().name(), &defaults.back());
  }
  Frame frame{nullptr, &function.opset_import(), &arguments, caller.depth + 1};
  for (const std::string& bytes : later_field(function, kFunctionValueInfo)) {
    onnx::ValueInfoProto info;
    if (info.ParseFromString(bytes)) frame.declared[info.name()] = sizes_.declared(info.type());
  }
  for (int i = 0; i < function.input_size(); ++i) {
    if (node.has_input(i)) frame.values[function.input(i)] = node.input(i);
    if (!node.has_input(i)) frame.omitted.insert(function.input(i));
  }
  walk_nodes(function.node(), frame);
  std::vector<Value> outputs;
  for (const std::string& output : function.output()) outputs.push_back(frame.find(output));
  return outputs;
}

std::vector<Value> Walker::walk_body(const Node& node, const Frame& frame) {
  const std::vector<Value> inputs = body_inputs(node);
  const std::vector<Value> outputs = walk_graph(node.attribute("body").g(), frame, inputs);
  if (inputs.empty()) return {};
  // A Loop's body also takes a count, and takes and gives a condition.
  const size_t lead = node.op == "Loop" ? 1 : 0;
  const size_t carried =
      inputs.size() - 2 * lead - (lead == 1 ? 0 : node.integer("num_scan_inputs", 0));
  Dims axes = node.integers("scan_output_axes");
  axes.resize(outputs.size());
  std::vector<Value> results;
  for (size_t i = 0; i + lead < outputs.size(); ++i) {
    // A carried tensor's last size is known where a round leaves it as it was.
    if (i < carried) {
      results.push_back(common_part(inputs[i + 2 * lead], outputs[i + lead]));
      continue;
    }
    std::optional<Dims>& shape = results.emplace_back(without_elements(outputs[i + lead])).shape;
    if (shape)
      shape->insert(shape->begin() + from_front(axes[i - carried], shape->size() + 1),
                    rounds_of(node, outputs));
  }
  return results;
}

std::vector<Value> Walker::walk_branches(const Node& node, const Frame& frame) {
  const auto branch = [&](bool is_then) {
    return walk_graph(node.attribute(is_then ? "then_branch" : "else_branch").g(), frame, {});
  };
  const Dims condition = node.input(0).integers().value_or(Dims{});
  if (condition.size() == 1) return branch(condition[0] != 0);
  std::vector<Value> outputs = branch(true);
  const std::vector<Value> others = branch(false);
  for (size_t i = 0; i < outputs.size(); ++i)
    outputs[i] = common_part(outputs[i], i < others.size() ? others[i] : Value{});
  return outputs;
}

Node Walker::resolve(const onnx::NodeProto& proto, const Frame& frame) {
  Node node{proto.op_type(), plain_domain(proto.domain())};
  // ONNX Runtime's optimiser writes these, with an activation fused.
  const bool is_fused = node.domain == "com.microsoft" && node.is({"FusedConv", "FusedGemm"});
  if (is_fused) node = {node.op.substr(std::string_view("Fused").size()), ""};
  for (const onnx::OperatorSetIdProto& opset : *frame.opsets) {
    if (plain_domain(opset.domain()) == node.domain) node.opset = opset.version();
  }
  for (const onnx::AttributeProto& attribute : proto.attribute()) {
    const auto argument = frame.arguments->find(attribute.ref_attr_name());
    if (attribute.ref_attr_name().empty()) node.attributes[attribute.name()] = &attribute;
    if (argument != frame.arguments->end()) node.attributes[attribute.name()] = argument->second;
  }
  for (const std::string& name : proto.input()) {
    const bool is_omitted = name.empty() || frame.omitted.contains(name);
    node.inputs.push_back(is_omitted ? std::nullopt : std::optional(frame.find(name)));
  }
  while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
  node.label = proto.name().empty() && proto.output_size() > 0 ? proto.output(0) : proto.name();
  node.outputs = proto.output_size();
  while (node.outputs > 0 && proto.output(static_cast<int>(node.outputs) - 1).empty())
    --node.outputs;
  return node;
}

Value Walker::constant(const Node& node) const {
  if (node.attributes.empty()) return {};
  const onnx::AttributeProto& given = *node.attributes.begin()->second;
  if (given.has_t()) return value_of(given.t(), folder_);
  if (given.has_i()) return {onnx::TensorProto::INT64, Dims{}, Numbers(1, given.i())};
  if (given.has_f()) return {onnx::TensorProto::FLOAT, Dims{}, Numbers(1, given.f())};
  if (given.type() == given.INTS) return integer_list({given.ints().begin(), given.ints().end()});
  if (given.type() != given.FLOATS) return {};
  return {onnx::TensorProto::FLOAT, Dims{given.floats_size()},
          Numbers(given.floats().begin(), given.floats().end())};
}

}  // namespace opjury::onnx_import
