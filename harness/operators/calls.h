#pragma once

// What a call's operator says of it.

#include "harness/operators/registry.h"

namespace opjury::harness {

inline const Operator& operator_of(const Case& test) { return operator_named(test.op); }
inline std::vector<Extent> extents_of(const Case& test) {
  return operator_of(test).editing.extents(test);
}
inline std::string call_text(const Case& test) { return operator_of(test).line(test); }
// What a message puts after "input": its number, or the name that a check gave it.
std::string input_label(const Case& test, size_t input);
inline const Operand& operand_of(const Case& test, size_t input) {
  return operator_of(test).signature.input(input, test.inputs.size());
}
// Null for an attribute that the operator does not have.
inline const AttributeSpec* attribute_spec(const Case& test, std::string_view name) {
  return operator_of(test).signature.find(name);
}
// Whether the case writes an attribute out with its default.
bool has_default_value(const Case& test, const std::string& attribute);

// These throw InvalidCall for a call that breaks a rule. The first checks only its signature.
inline naive::Checker checked(const Call& call) {
  return operator_named(call.op).signature.check(call);
}
naive::Checker checked(Call&&) = delete;  // the result refers to the call
// The oracle's dtypes and shapes, without strides.
std::vector<TensorSpec> outputs_of(const Call& call);
// It throws InvalidValues where only the values are wrong.
Reference compute_reference(const Call& call, std::span<const Values> inputs);
// Of an operator with a sliding window.
inline naive::Geometry geometry_of(const Call& call) {
  return operator_named(call.op).window.value().geometry(checked(call));
}

// The call, with nothing said of its values.
Case case_of(const Call& call);

// With nothing hidden.
std::optional<std::vector<TensorSpec>> outputs_if_valid(const Case& test);

// About how many multiplications or comparisons the oracle takes for a valid, known call.
double oracle_work(const Call& call, std::span<const TensorSpec> outputs);

// Gives `changed` the `out` of `test`, with the order and gaps of its strides, for its own outputs.
// Both are valid calls.
void refit_out(const Case& test, Case& changed);

// Gives the inputs of the first one's type, and a mask of its dtype, another dtype. Written values
// stay if both are floats.
void set_call_dtype(Case& test, DType dtype);

}  // namespace opjury::harness
