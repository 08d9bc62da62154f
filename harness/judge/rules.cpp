#include "harness/judge/rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/judge/compare.h"
#include "harness/judge/excuses.h"
#include "harness/judge/symptom.h"
#include "harness/operators/calls.h"
#include "harness/operators/checks/check.h"

namespace opjury::harness {

namespace {

std::vector<TensorSpec> specs_in(const Reply& reply, const Problem& problem) {
  std::vector<TensorSpec> specs;
  for (const ReturnedOutput& output : reply.outputs) {
    const bool stands_in = output.is_left_out && specs.size() < problem.outputs.size();
    specs.push_back(stands_in ? problem.outputs[specs.size()] : output.spec);
  }
  return specs;
}

Failure failure_of(Kind kind, const Reply& reply) {
  return {
      .kind = kind, .message = reply.message, .symptom = symptom_of(reply), .site = site_of(reply)};
}

// Whether the target was right to answer or to reject, and then whether its shapes are.
std::optional<Failure> judge_reply(const Problem& problem, const TargetInfo& info,
                                   const Reply& reply, bool in_inference) {
  if (is_fatal(reply.status))
    return failure_of(reply.status == Status::timed_out ? Kind::timeout : Kind::crash, reply);
  // A check's worker keeps its own margins, behind the tensors that PyTorch allocates.
  if (reply.exception == "StrayWrite")
    return Failure{.kind = Kind::out_of_bounds, .message = reply.message, .symptom = kStrayAccess};
  const auto demands_rejection = [&](Validity validity) {
    return validity == Validity::invalid || (validity == Validity::invalid_values && !in_inference);
  };
  const bool rejected = reply.status == Status::rejected;
  const bool oracle_rejects = demands_rejection(problem.validity);
  const bool expect_rejects = demands_rejection(problem.expected_validity());
  const bool is_undefined =
      !in_inference && problem.reference && problem.reference->may_be_rejected;
  if (rejected && reply.is_slip && (oracle_rejects || is_undefined)) {
    Failure failure = failure_of(Kind::crash, reply);
    failure.message = fmt::format("{} is a slip in its own code, and no rejection\n{}",
                                  reply.exception, reply.message);
    return failure;
  }
  if (rejected && is_undefined) return std::nullopt;
  if (rejected == oracle_rejects && rejected == expect_rejects) {
    if (reply.status == Status::malformed)
      return Failure{Kind::wrong_shape, "it gave " + reply.message};
    return rejected ? std::nullopt
                    : compare_shapes(problem, specs_in(reply, problem), info.infers_completely);
  }
  Failure failure = failure_of(Kind::rejected_valid, reply);
  if (!rejected) {
    failure = {Kind::accepted_invalid,
               oracle_rejects ? "it missed the rule that " + problem.reason
                              : "it answered a call that the case expects to be an error"};
  }
  failure.only_against_expect = rejected == oracle_rejects;
  return failure;
}

// Whether a run kept to the strides that inference promised.
std::optional<Failure> compare_strides(std::span<const ReturnedOutput> inferred,
                                       std::span<const ReturnedOutput> returned) {
  for (size_t i = 0; i < std::min(inferred.size(), returned.size()); ++i) {
    const TensorSpec& promise = inferred[i].spec;
    const TensorSpec& result = returned[i].spec;
    if (promise.strides.empty() || promise.shape != result.shape) continue;
    if (promise.strides.size() == result.strides.size() &&
        same_layout(*result.shape, promise.strides, result.strides))
      continue;
    return Failure{Kind::wrong_shape,
                   fmt::format("inference gave output {} the strides {}, and the run gave it {}", i,
                               list_text(promise.strides), list_text(result.strides))};
  }
  return std::nullopt;
}

// Empty where the output's number says enough.
std::string mismatch_name(const Problem& problem, int64_t output) {
  const Operator& op = operator_of(problem.test);
  if (op.check) return op.check->output_name(output, problem.outputs.size());
  if (op.signature.inputs.back().role != Operand::gradient) return "";
  return fmt::format("output {} ({})", output, op.signature.outputs.at(output).name);
}

}  // namespace

Verdict VerdictRules::on_inference(const Reply& reply, bool binds_strides) {
  if (std::optional<Skipped> excuse = excuse_for_inference(problem_, reply))
    return {.unsupported = excuse};
  std::optional<Failure> failure = judge_reply(problem_, info_, reply, true);
  if (failure) failure->in_inference = true;
  if (binds_strides) inferred_ = reply.outputs;
  return {failure};
}

std::optional<std::string> VerdictRules::hold_to(Precision precision) {
  if (std::exchange(precision_, precision) == precision) return outside_precision_;
  outside_precision_ = outside_precision(problem_, precision);
  declared_ = declared_reference(problem_, precision, terms_);
  return outside_precision_;
}

Verdict VerdictRules::on_run(const GuardedTensors& tensors, const Reply& reply) {
  const std::optional<Skipped> excuse =
      excuse_for_run(problem_, terms_, reply, tensors.is_sparse());
  // Where the values are unspecified, the shapes are not.
  const bool is_excused = excuse && (reply.status != Status::answered || !problem_.reference);
  std::optional<Failure> failure =
      is_excused ? std::nullopt : judge_reply(problem_, info_, reply, false);
  if (!failure) failure = compare_strides(inferred_, reply.outputs);
  const bool has_values =
      !failure && !excuse && reply.status == Status::answered && problem_.reference;
  keep_first_kind(failure, tensors.inspect_inputs());
  keep_first_kind(failure, tensors.inspect_surroundings(reply.outputs));
  if (failure) return {failure};
  if (!has_values) return {.unsupported = excuse};

  values_.clear();
  failure = tensors.collect_outputs(reply.outputs, values_);
  if (!failure && !is_oracle_ && values_.size() < reply.outputs.size()) {
    failure = {Kind::wrong_shape, fmt::format("it left out output {}", values_.size())};
  }
  if (!failure) failure = compare_values(problem_, reference(), values_);
  if (!failure && problem_.reference->must_repeat) {
    if (first_values_.empty()) first_values_ = values_;
    failure = compare_runs(first_values_, values_);
  }
  if (failure && failure->mismatch)
    failure->mismatch->name = mismatch_name(problem_, failure->mismatch->output);
  return {failure};
}

}  // namespace opjury::harness
