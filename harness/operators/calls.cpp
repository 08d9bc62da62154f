#include "harness/operators/calls.h"

namespace opjury::harness {
namespace {

void check_element_counts(std::span<const TensorSpec> specs) {
  for (const TensorSpec& spec : specs) {
    if (spec.shape) naive::count_elements(*spec.shape);
  }
}

}  // namespace

bool has_default_value(const Case& test, const std::string& attribute) {
  const AttributeSpec* spec = attribute_spec(test, attribute);
  return spec != nullptr && spec->is_default(test.attrs.at(attribute));
}

std::string input_label(const Case& test, size_t input) {
  const Operator& op = operator_of(test);
  return op.check ? fmt::format("{} ({})", input, op.signature.input(input).name)
                  : std::to_string(input);
}

std::vector<TensorSpec> outputs_of(const Call& call) {
  const Operator& op = operator_named(call.op);
  check_element_counts(call.inputs);
  const naive::Checker check = op.signature.check(call);
  std::vector<TensorSpec> outputs = op.oracle.outputs(check);
  // The oracle need not have read an attribute on which no shape depends.
  for (const auto& given : call.attrs) check.attribute(given.first);
  check_element_counts(outputs);
  return outputs;
}

Reference compute_reference(const Call& call, std::span<const Values> inputs) {
  const Operator& op = operator_named(call.op);
  return op.oracle.compute(op.signature.read(call), inputs, outputs_of(call));
}

Case case_of(const Call& call) {
  Case test{call.op, call.attrs};
  for (const TensorSpec& spec : call.inputs) test.inputs.push_back({spec});
  return test;
}

std::optional<std::vector<TensorSpec>> outputs_if_valid(const Case& test) {
  try {
    return outputs_of(test.actual_call());
  } catch (const InvalidCall&) {
    return std::nullopt;
  }
}

double oracle_work(const Call& call, std::span<const TensorSpec> outputs) {
  const auto size = [](const TensorSpec& spec) {
    return static_cast<double>(element_count(spec.shape.value()));
  };
  const Operator& op = operator_named(call.op);
  double total = size(outputs.back()) * op.oracle.terms(op.signature.read(call));
  for (const TensorSpec& input : call.inputs) total += size(input);
  return total;
}

void refit_out(const Case& test, Case& changed) {
  changed.out = test.out;
  if (test.out)
    refit(*changed.out, outputs_of(test.actual_call()), outputs_of(changed.actual_call()));
}

void set_call_dtype(Case& test, DType dtype) {
  const DType before = test.dtype();
  for (size_t i = 0; i < test.inputs.size(); ++i) {
    Input& input = test.inputs[i];
    const Operand& operand = operand_of(test, i);
    if ((operand.type != 0 && operand.role != Operand::mask) || input.spec.dtype != before)
      continue;
    input.spec.dtype = dtype;
    if (!is_real_float(dtype) || !is_real_float(before)) input.data.reset();
    if (!input.data) continue;
    input.data->dtype = dtype;
    for (double& value : input.data->reals) value = round_to(dtype, value);
  }
}

}  // namespace opjury::harness
