#include "oracles/composed/composition.h"

#include <algorithm>

#include "oracles/naive/bounds.h"
#include "oracles/naive/gradient.h"

namespace opjury::composed {
namespace {

balls::Leeway leeway_for(const naive::Allowances& allowances) {
  if (allowances.takes_tf32) return balls::Leeway::tf32;
  return allowances.flushes_to_zero ? balls::Leeway::flush_to_zero : balls::Leeway::standard;
}

Reference evaluate_formula(const Composition& composition, bool is_gradient, const Checker& check,
                           naive::Inputs inputs, const Specs& outputs,
                           const naive::Allowances& allowances) {
  Reference reference;
  // Whatever is left of such a call is a sum of nothing.
  if (std::ranges::any_of(inputs, [](const Values& input) { return input.size() == 0; })) {
    for (const TensorSpec& spec : outputs) reference.outputs.push_back(naive::bounded_output(spec));
    return reference;
  }
  const DType data = inputs[0].dtype;
  Graph graph(data, allowances.rounds_each_step ? data : dtype_info(data).accumulator);
  std::vector<Node> operands;
  for (const Values& input : inputs) operands.push_back(graph.input(operands.size(), input));
  const std::span forward(operands.data(), check.call.inputs.size());
  std::vector<Node> results{composition.formula(check, forward)};
  if (is_gradient)
    results = graph.gradients(results[0], operands.back(), forward.first(outputs.size()));
  for (size_t i = 0; i < results.size(); ++i) results[i] = graph.cast(results[i], outputs[i].dtype);

  reference.outputs =
      balls::evaluate(graph.program(results), inputs, leeway_for(allowances)).outputs;
  Evaluated call{check, inputs, is_gradient, allowances,
                 float_format(dtype_info(data).accumulator)};
  if (allowances.flushes_to_zero) call.accumulator.smallest = call.accumulator.smallest_normal;
  for (; composition.adjust != nullptr && call.output < outputs.size(); ++call.output)
    composition.adjust(call, reference.outputs[call.output]);
  return reference;
}

naive::Oracle with_formula(const Composition& composition, bool is_gradient) {
  naive::Oracle oracle{.outputs = composition.outputs, .terms = composition.terms};
  oracle.compute_under = std::bind_front(evaluate_formula, composition, is_gradient);
  oracle.compute = [under = oracle.compute_under](const Checker& check, naive::Inputs inputs,
                                                  const Specs& outputs) {
    return under(check, inputs, outputs, {});
  };
  if (composition.scratch != nullptr)
    oracle.scratch = [=](const Checker& check) { return composition.scratch(check, is_gradient); };
  return oracle;
}

}  // namespace

naive::Oracle oracle_of(const Composition& composition) { return with_formula(composition, false); }

naive::Oracle gradient_oracle_of(const Composition& composition) {
  return naive::gradient_oracle(with_formula(composition, true));
}

void widen_bounds(ReferenceOutput& output, double amount) {
  for (Bound& bound : output.bounds) bound.limit += amount;
}

double largest_finite(const Values& values) {
  double largest = 0;
  for (double value : values.reals) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

void leave_out_values(ReferenceOutput& output, const std::function<bool(double)>& is_left_out) {
  for (size_t entry = 0; entry < output.bounds.size(); ++entry) {
    if (is_left_out(output.values.reals[entry])) output.bounds[entry] = kNotJudged;
  }
}

}  // namespace opjury::composed
