#pragma once

// A node with what is known of its inputs, and the questions that are asked of it.

#include <map>
#include <string>
#include <string_view>

#include "harness/case/case.h"
#include "harness/sources/import/onnx/value.h"

namespace opjury::onnx_import {

using AttributeTable = std::map<std::string, const onnx::AttributeProto*>;

struct Node {
  std::string op;
  std::string domain;  // empty for ONNX's own
  int64_t opset = 0;
  AttributeTable attributes{};
  // Nothing for an optional input that is left out.
  std::vector<std::optional<Value>> inputs{};
  size_t outputs = 1;
  std::string label{};  // its name, or else that of its first output

  bool is(std::initializer_list<std::string_view> ops) const;
  bool has_input(size_t index) const { return index < inputs.size() && inputs[index]; }
  // These throw Unsupported for what is missing or unknown.
  const Value& input(size_t index) const;
  const Dims& sizes(size_t index) const;
  // From an attribute, or from the input that later opsets have in its place. Empty for neither.
  Dims integers(const std::string& name, size_t index = SIZE_MAX) const;
  int64_t scalar(size_t index) const;

  // One with no value where it is absent.
  const onnx::AttributeProto& attribute(const std::string& name) const;
  int64_t integer(const std::string& name, int64_t fallback) const;
  // By way of its shortest digits, so that 0.2f becomes 0.2.
  double real(const std::string& name, double fallback) const;

  // Of a Pad: two for every axis.
  Dims full_pads() const;
};

// Throws Unsupported for an axis that is out of range.
int64_t from_front(int64_t axis, size_t rank);

// Arithmetic on sizes. These throw where there is no result.
int64_t quotient(int64_t size, int64_t divisor);
int64_t product(int64_t first, int64_t second);
int64_t sum(int64_t first, int64_t second);
Dims with_size(Dims shape, int64_t axis, int64_t size);

// The outputs' types and shapes. Throws Unsupported where there is no rule for them, and the
// library's InferenceError for inputs that do not suit the node.
std::vector<Value> infer_outputs(Node node);
// These give nothing for an operator that they leave to the ONNX library.
std::optional<std::vector<Value>> outputs_by_own_rule(const Node& node);
std::optional<std::vector<Value>> attention_outputs(const Node& node);
std::optional<Value> sequence_output(const Node& node);

// Works out the elements of small outputs, where the node is one that shapes are computed with.
void fold(const Node& node, std::vector<Value>& outputs);

// Throws Unsupported for a node that has no counterpart.
harness::Translation translate(const Node& node, const Value& output);
// These give nothing for an operator of another family.
std::optional<harness::Translation> translate_attention(const Node& node);
std::optional<harness::Translation> translate_norm(const Node& node, const Value& output);
std::optional<harness::Translation> translate_product(const Node& node, const Value& output);

// With the attributes of a sliding window, and no input.
harness::Case window_call(const char* op, const Node& node);

// Notes on an output what a later node needs to see a quantised product in its QDQ form: inputs
// from DequantizeLinear, and a result that goes to QuantizeLinear.
void follow_quantisation(const Node& node, Value& output);

}  // namespace opjury::onnx_import
