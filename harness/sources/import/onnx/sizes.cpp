#include "harness/sources/import/onnx/sizes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/case/case.h"
#include "harness/sources/import/words.h"
#include "ops/text.h"

namespace opjury::onnx_import {
namespace {

using harness::BadInput;

using Names = std::set<std::string>;

// As the model spells it, which need not be in the same letter case. A model has too many `inner`
// names for an error to list.
std::string name_among(const char* flag, const std::string& name, const Names& names,
                       const Names& inner = {}) {
  if (names.contains(name) || inner.contains(name)) return name;
  const auto is_like = [&](const std::string& other) {
    return lowercase(other) == lowercase(name);
  };
  if (std::ranges::count_if(names, is_like) == 1) return *std::ranges::find_if(names, is_like);
  throw BadInput(fmt::format(
      "{}: the model has no '{}'{}", flag, name,
      names.empty() ? "" : "; " + suggest(name, harness::Words(names.begin(), names.end()))));
}

template <class List>
void add_symbols(const List& infos, Names& symbols) {
  for (const onnx::ValueInfoProto& info : infos) {
    for (const auto& size : info.type().tensor_type().shape().dim()) {
      if (!size.dim_param().empty()) symbols.insert(size.dim_param());
    }
  }
}

// What the flags can name inside a model.
struct InnerNames {
  Names tensors;
  Names sizes;

  void add(const onnx::GraphProto& graph) {
    for (const auto* list : {&graph.input(), &graph.value_info(), &graph.output()})
      add_symbols(*list, sizes);
    for (const onnx::NodeProto& node : graph.node()) add(node);
  }

  void add(const onnx::NodeProto& node) {
    tensors.insert(node.output().begin(), node.output().end());
    if (has_run_time_size(node.op_type())) sizes.insert(node.output().begin(), node.output().end());
    for (const onnx::AttributeProto& attribute : node.attribute()) add(attribute.g());
  }
};

std::pair<std::string, std::string> name_and_value(const char* flag, const std::string& text,
                                                   const char* example) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos)
    throw BadInput(fmt::format("{}: expected {}, got '{}'", flag, example, text));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Numbers numbers_in(const std::string& text) {
  Numbers numbers;
  for (std::string_view word : harness::split(text, ','))
    numbers.push_back(word == "true"    ? 1
                      : word == "false" ? 0
                                        : harness::real_number("--value", word));
  return numbers;
}

// Of a symbol such as "past_length + length".
std::vector<std::string> terms_in(const std::string& symbol) {
  std::vector<std::string> terms;
  for (std::string_view term : harness::split(symbol, '+')) {
    term.remove_prefix(std::min(term.find_first_not_of(' '), term.size()));
    terms.emplace_back(term.substr(0, term.find_last_not_of(' ') + 1));
  }
  return terms;
}

bool is_count(const std::string& term) {
  return !term.empty() && term.size() < 10 && term.find_first_not_of("0123456789") == term.npos;
}

}  // namespace

bool has_run_time_size(std::string_view op) {
  return harness::is_one_of(
      op, {"Range", "ConstantOfShape", "NonZero", "Compress", "Unique", "NonMaxSuppression"});
}

Sizes::Sizes(const onnx::ModelProto& model, const harness::ImportOptions& options) {
  const onnx::GraphProto& graph = model.graph();
  Names inputs;
  for (const onnx::ValueInfoProto& input : graph.input()) inputs.insert(input.name());
  for (const onnx::TensorProto& weights : graph.initializer()) inputs.erase(weights.name());
  add_symbols(graph.input(), input_symbols_);
  InnerNames inner;
  inner.add(graph);
  for (const onnx::FunctionProto& function : model.functions()) {
    for (const onnx::NodeProto& node : function.node()) inner.add(node);
  }

  for (const std::string& dim : options.dims) {
    const size_t equals = dim.rfind('=');
    const int64_t size = harness::whole_number("--dim", dim.substr(equals + 1));
    if (equals == std::string::npos) {
      fallback_ = size;
    } else {
      symbols_[name_among("--dim", dim.substr(0, equals), input_symbols_, inner.sizes)] = size;
    }
  }
  for (const std::string& text : options.shapes) {
    auto [name, shape] = name_and_value("--shape", text, "INPUT=1x3x224x224");
    std::ranges::replace(shape, ',', 'x');
    shapes_[name_among("--shape", name, inputs, inner.tensors)] =
        shape.empty() ? Dims{} : harness::sizes_in("--shape", shape);
  }
  for (const std::string& text : options.values) {
    const auto [name, numbers] = name_and_value("--value", text, "INPUT=16000");
    values_[name_among("--value", name, inputs)] = numbers_in(numbers);
  }
  // A symbol that one input's --shape sets holds for the other inputs too.
  for (const bool has_shape : {true, false}) {
    for (const onnx::ValueInfoProto& input : graph.input()) {
      if (inputs.contains(input.name()) && shapes_.contains(input.name()) == has_shape)
        bind_symbols(input);
    }
  }
}

void Sizes::bind_symbols(const onnx::ValueInfoProto& input) {
  const auto& sizes = input.type().tensor_type().shape().dim();
  const std::optional<Dims> given = given_shape(input.name());
  if (given && !sizes.empty() && std::ssize(*given) != sizes.size())
    throw BadInput(fmt::format("--shape: '{}' has {} axes", input.name(), sizes.size()));
  const auto is_known_term = [&](const std::string& term) {
    return is_count(term) || input_symbols_.contains(term);
  };
  std::vector<std::string> pattern;
  bool has_unnamed_default = false;
  for (int axis = 0; axis < sizes.size(); ++axis) {
    const std::string& symbol = sizes[axis].dim_param();
    const bool is_fixed = sizes[axis].has_dim_value() && sizes[axis].dim_value() >= 0;
    pattern.push_back(is_fixed ? std::to_string(sizes[axis].dim_value()) : "N");
    if (is_fixed || symbols_.contains(symbol)) continue;
    const std::vector<std::string> terms = terms_in(symbol);
    if (!given && terms.size() > 1 && std::ranges::all_of(terms, is_known_term)) continue;
    if (!symbol.empty()) symbols_[symbol] = given ? given->at(axis) : fallback_.value_or(1);
    if (given || fallback_) continue;
    has_unnamed_default |= symbol.empty();
    defaulted_.push_back(symbol.empty() ? fmt::format("axis {} of '{}'", axis, input.name())
                                        : fmt::format("'{}'", symbol));
    if (!symbol.empty()) missing_flags_.push_back(fmt::format("--dim '{}=N'", symbol));
  }
  if (has_unnamed_default)
    missing_flags_.push_back(fmt::format("--shape '{}={}'", input.name(), join(pattern, "x")));
}

std::optional<int64_t> Sizes::size_of(const std::string& symbol) const {
  if (symbols_.contains(symbol)) return symbols_.at(symbol);
  int64_t sum = 0;
  for (const std::string& term : terms_in(symbol)) {
    if (!is_count(term) && !symbols_.contains(term)) return std::nullopt;
    if (__builtin_add_overflow(sum, is_count(term) ? std::stoll(term) : symbols_.at(term), &sum))
      return std::nullopt;
  }
  return sum;
}

std::optional<Dims> Sizes::given_shape(const std::string& tensor) const {
  return shapes_.contains(tensor) ? std::optional(shapes_.at(tensor)) : std::nullopt;
}

int64_t Sizes::run_time_size(const std::string& tensor) const {
  return symbols_.contains(tensor) ? symbols_.at(tensor) : fallback_.value_or(1);
}

Value Sizes::input(const onnx::ValueInfoProto& input) const {
  const std::string& name = input.name();
  Value value = declared(input.type());
  if (shapes_.contains(name)) value.shape = shapes_.at(name);
  if (value.shape) std::ranges::replace(*value.shape, kUnknown, fallback_.value_or(1));
  if (!value.shape)
    value.cause = fmt::format("the input '{0}' has no shape; --shape '{0}=SHAPE' gives one", name);
  if (!values_.contains(name)) {
    value.source = value.is_small() ? name : "";
    return value;
  }
  if (!value.is_small()) {
    throw BadInput(
        fmt::format("--value: '{}' needs a shape of at most {} elements", name, kMostNumbers));
  }
  const int64_t count = element_count(*value.shape);
  const Numbers& given = values_.at(name);
  value.numbers = given.size() == 1 ? Numbers(count, given[0]) : given;
  if (std::ssize(*value.numbers) != count) {
    throw BadInput(fmt::format("--value: {} numbers do not suit '{}', of the shape {}",
                               given.size(), name, shape_text(*value.shape)));
  }
  if (!value.is_real() && std::ranges::any_of(given, [](Number x) { return x != std::trunc(x); }))
    throw BadInput(fmt::format("--value: '{}' takes whole numbers", name));
  return value;
}

Value Sizes::declared(const onnx::TypeProto& type) const {
  Value value = value_of(type);
  for (int axis = 0; value.shape && axis < std::ssize(*value.shape); ++axis) {
    if (const auto size = size_of(type.tensor_type().shape().dim(axis).dim_param()))
      value.shape->at(axis) = *size;
  }
  return value;
}

}  // namespace opjury::onnx_import
