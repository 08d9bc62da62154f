#include "harness/sources/import/onnx/sizes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "harness/case/case.h"
#include "harness/sources/import/words.h"
#include "ops/text.h"

namespace opjury::onnx_import {
namespace {

using harness::BadInput;

// As the model spells it, which need not be in the same letter case.
std::string name_among(const char* flag, const std::string& name,
                       const std::set<std::string>& names) {
  if (names.contains(name)) return name;
  const auto is_like = [&](const std::string& other) {
    return lowercase(other) == lowercase(name);
  };
  if (std::ranges::count_if(names, is_like) == 1) return *std::ranges::find_if(names, is_like);
  throw BadInput(fmt::format("{}: the model has no '{}'; {}", flag, name,
                             suggest(name, harness::Words(names.begin(), names.end()))));
}

std::set<std::string> symbols_in(const onnx::GraphProto& graph) {
  std::set<std::string> symbols;
  for (const auto* list : {&graph.input(), &graph.value_info(), &graph.output()}) {
    for (const onnx::ValueInfoProto& info : *list) {
      for (const auto& size : info.type().tensor_type().shape().dim())
        symbols.insert(size.dim_param());
    }
  }
  symbols.erase("");
  return symbols;
}

}  // namespace

Sizes::Sizes(const onnx::GraphProto& graph, const std::vector<std::string>& dims,
             const std::vector<std::string>& shapes) {
  std::set<std::string> inputs;
  for (const onnx::ValueInfoProto& input : graph.input()) inputs.insert(input.name());
  for (const onnx::TensorProto& weights : graph.initializer()) inputs.erase(weights.name());
  bool has_fallback = false;
  for (const std::string& dim : dims) {
    const size_t equals = dim.rfind('=');
    const int64_t size = harness::whole_number("--dim", dim.substr(equals + 1));
    has_fallback |= equals == std::string::npos;
    (equals == std::string::npos
         ? fallback_
         : symbols_[name_among("--dim", dim.substr(0, equals), symbols_in(graph))]) = size;
  }
  for (std::string shape : shapes) {
    const size_t equals = shape.rfind('=');
    if (equals == std::string::npos)
      throw BadInput(fmt::format("--shape: expected INPUT=1x3x224x224, got '{}'", shape));
    std::replace(shape.begin() + equals, shape.end(), ',', 'x');
    shapes_[name_among("--shape", shape.substr(0, equals), inputs)] =
        harness::sizes_in("--shape", shape.substr(equals + 1));
  }
  // A symbol that one input's --shape sets holds for the other inputs too.
  for (const bool has_shape : {true, false}) {
    for (const onnx::ValueInfoProto& input : graph.input()) {
      if (inputs.contains(input.name()) && shapes_.contains(input.name()) == has_shape)
        bind_symbols(input, has_fallback);
    }
  }
}

void Sizes::bind_symbols(const onnx::ValueInfoProto& input, bool has_fallback) {
  const auto& sizes = input.type().tensor_type().shape().dim();
  const auto given = shapes_.find(input.name());
  const bool has_shape = given != shapes_.end();
  if (has_shape && !sizes.empty() && std::ssize(given->second) != sizes.size())
    throw BadInput(fmt::format("--shape: '{}' has {} axes", input.name(), sizes.size()));
  for (int axis = 0; axis < sizes.size(); ++axis) {
    const std::string& symbol = sizes[axis].dim_param();
    const bool is_fixed = sizes[axis].has_dim_value() && sizes[axis].dim_value() >= 0;
    if (is_fixed || symbols_.contains(symbol)) continue;
    if (!symbol.empty()) symbols_[symbol] = has_shape ? given->second[axis] : fallback_;
    if (has_shape || has_fallback) continue;
    defaulted_.push_back(symbol.empty() ? fmt::format("axis {} of '{}'", axis, input.name())
                                        : fmt::format("'{}'", symbol));
  }
}

Value Sizes::input(const onnx::ValueInfoProto& input) const {
  Value value = declared(input.type());
  if (shapes_.contains(input.name())) value.shape = shapes_.at(input.name());
  if (value.shape) std::ranges::replace(*value.shape, kUnknown, fallback_);
  return value;
}

Value Sizes::declared(const onnx::TypeProto& type) const {
  Value value = value_of(type);
  for (int axis = 0; value.shape && axis < std::ssize(*value.shape); ++axis) {
    const auto symbol = symbols_.find(type.tensor_type().shape().dim(axis).dim_param());
    if (symbol != symbols_.end()) value.shape->at(axis) = symbol->second;
  }
  return value;
}

}  // namespace opjury::onnx_import
