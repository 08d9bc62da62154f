#include "harness/judge/fitting.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/operators/calls.h"
#include "harness/problem/buffers.h"

namespace opjury::harness {
namespace {

int64_t narrowest_element(const Problem& problem) {
  int64_t bytes = INT64_MAX;
  for (const auto* specs : {&problem.call.inputs, &problem.outputs}) {
    for (const TensorSpec& spec : *specs) bytes = std::min<int64_t>(bytes, size_of(spec.dtype));
  }
  return bytes;
}

}  // namespace

std::optional<std::string> why_not_declared(const TargetInfo& info, const Case& test) {
  const Scope& scope = info.scope;
  if (!scope.has_op(test.op) || (operator_of(test).check && scope.ops.empty()))
    return "it has no " + test.op;
  if (!scope.dtypes.contains(test.dtype()))
    return fmt::format("it has no {}", name_of(test.dtype()));
  if (!scope.has_rank(test)) return "it does not cover this rank";
  if (const Restriction* limit = broken_restriction(info.contract.terms_for(test.op), test))
    return "its contract has " + limit->clause;
  return std::nullopt;
}

std::optional<std::string> why_not_covered(const TargetInfo& info, const Problem& problem) {
  if (std::optional<std::string> reason = why_not_declared(info, problem.test)) return reason;
  const Scope& scope = info.scope;
  const bool is_valid =
      problem.validity == Validity::valid && problem.expected_validity() == Validity::valid;
  const bool are_known = std::ranges::all_of(problem.call.inputs, is_known);
  if (operator_of(problem.test).check && !is_valid)
    return "the case breaks the rule that " + problem.broken_rule;
  if (!scope.invalid_calls && !is_valid) return "it does not validate its input";
  if (!scope.shape_only_calls && !problem.runs) return "it has no shape inference";
  if (!scope.unknown_sizes && !are_known) return "it takes no unknown sizes";
  if (!info.infers_completely && !are_known && !is_valid)
    return "it need not see an error among unknown sizes";
  if (!problem.has_overlapping_out()) return std::nullopt;
  if (!scope.out_buffers) return "it takes no output buffers";
  if (needs_other_layout(info, problem)) return "it does not cover this layout";
  return std::nullopt;
}

bool needs_other_layout(const TargetInfo& info, const Problem& problem) {
  return !info.scope.layout_of(problem.call.inputs, info.scope.out_buffers
                                                        ? problem.out_buffers
                                                        : std::span<const TensorSpec>());
}

Case in_declared_layout(const TargetInfo& info, const Problem& problem) {
  Case test = problem.test;
  if (!needs_other_layout(info, problem)) return test;
  const Layout layout =
      info.scope.layout_of(problem.call.inputs).value_or(*info.scope.layouts.begin());
  for (size_t i = 0; i < test.inputs.size(); ++i) {
    TensorSpec& spec = test.inputs[i].spec;
    if (!is_known(spec)) continue;
    // A fill gives elements that share a place one value.
    if (problem.runs && overlaps_itself(*spec.shape, strides_of(spec)))
      test.inputs[i].data = problem.inputs[i];
    spec.strides = dense_strides(*spec.shape, layout);
    if (spec.strides == row_major_strides(*spec.shape)) spec.strides.clear();
  }
  for (size_t i = 0; i < problem.out_buffers.size(); ++i) {
    const TensorSpec& buffer = problem.out_buffers[i];
    if (is_known(buffer)) test.out->at(i) = dense_strides(*buffer.shape, layout);
  }
  return test;
}

std::unique_ptr<const Problem> fitted_to(const TargetInfo& info, const Problem& problem) {
  const Terms& terms = info.contract.terms_for(problem.test.op);
  const Execution& execution = problem.test.execution;
  const bool needs_room = terms.overread > 0 && problem.runs;
  if (!needs_room && !terms.output && !needs_other_layout(info, problem)) return nullptr;
  Case test = in_declared_layout(info, problem);
  if (needs_room && execution.guard == Guard::end)
    test.execution.offset += (terms.overread - 1) / narrowest_element(problem) + 1;
  return std::make_unique<const Problem>(problem, std::move(test), terms.output);
}

Buffers declared_buffers(const TargetInfo& info, const Problem& problem) {
  Buffers buffers = fitting_buffers(problem.test);
  const Terms& terms = info.contract.terms_for(problem.test.op);
  if (!terms.takes_negative_strides) buffers.reversed.clear();
  // A contract may have widened the output.
  buffers.in_place = buffers.in_place && terms.runs_in_place &&
                     problem.validity == Validity::valid &&
                     problem.outputs[0].dtype == problem.call.inputs[0].dtype;
  return buffers;
}

}  // namespace opjury::harness
