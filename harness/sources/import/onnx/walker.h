#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <unordered_map>

#include "harness/sources/import/onnx/node.h"
#include "harness/sources/import/onnx/sizes.h"
#include "harness/sources/import/onnx/unknowns.h"

namespace opjury::onnx_import {

// Goes through a model's nodes in order, those of its subgraphs and functions too.
class Walker {
 public:
  // Gives the node's outputs, of which it may know nothing.
  using Visit = std::function<std::vector<Value>(const Node& node)>;

  Walker(const onnx::ModelProto& model, std::filesystem::path folder, const Sizes& sizes,
         Unknowns& unknowns, Visit visit);

  // Throws BadInput for a model that nests or repeats past all reason.
  void walk();

 private:
  using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
  using Opsets = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

  // The names that a graph or a function's body sees.
  struct Frame {
    const Frame* outer;  // of a subgraph
    const Opsets* opsets;
    const AttributeTable* arguments;  // of the function
    int depth;
    std::unordered_map<std::string, Value> values{};
    std::unordered_map<std::string, Value> declared{};
    std::set<std::string> omitted{};  // the inputs that a function was not given

    Value find(const std::string& name) const;
  };

  std::vector<Value> walk_graph(const onnx::GraphProto& graph, const Frame& outer,
                                const std::vector<Value>& inputs);
  void walk_nodes(const Nodes& nodes, Frame& frame);
  std::vector<Value> call(const onnx::FunctionProto& function, const Node& node,
                          const Frame& caller);
  std::vector<Value> walk_body(const Node& node, const Frame& frame);
  std::vector<Value> walk_branches(const Node& node, const Frame& frame);
  static Node resolve(const onnx::NodeProto& proto, const Frame& frame);
  Value constant(const Node& node) const;

  const onnx::ModelProto& model_;
  std::filesystem::path folder_;
  const Sizes& sizes_;
  Unknowns& unknowns_;
  Visit visit_;
  std::unordered_map<std::string, const onnx::FunctionProto*> functions_;
  int64_t visited_ = 0;
};

}  // namespace opjury::onnx_import
