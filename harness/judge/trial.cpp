#include "harness/judge/trial.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/judge/compare.h"
#include "harness/judge/stage.h"

namespace opjury::harness {
namespace {

std::optional<std::string> why_not_covered(const Worker& worker, const Problem& problem) {
  const TargetInfo& info = worker.info();
  const Scope& scope = info.scope;
  const Case& test = problem.test;
  const bool is_valid =
      problem.validity == Validity::valid && problem.expected_validity() == Validity::valid;
  const bool are_known = std::ranges::all_of(problem.call.inputs, is_known);
  if (!scope.has_op(test.op)) return "it has no " + test.op;
  if (!scope.dtypes.contains(test.dtype()))
    return fmt::format("it has no {}", name_of(test.dtype()));
  if (!scope.invalid_calls && !is_valid) return "it does not validate its input";
  if (!scope.shape_only_calls && !problem.runs) return "it has no shape inference";
  if (!scope.unknown_sizes && !are_known) return "it takes no unknown sizes";
  if (!info.infers_completely && !are_known && !is_valid)
    return "it need not see an error among unknown sizes";
  if (!scope.out_buffers && problem.has_overlapping_out()) return "it takes no output buffers";
  if (!scope.has_rank(test)) return "it does not cover this rank";
  if (!scope.layout_of(problem.call.inputs,
                       scope.out_buffers ? problem.out_buffers : std::span<const TensorSpec>())) {
    return "it does not cover this layout";
  }
  return outside_precision(problem, info.precision);
}

std::vector<TensorSpec> specs_in(const Reply& reply, const Problem& problem) {
  std::vector<TensorSpec> specs;
  for (const ReturnedOutput& output : reply.outputs) {
    const bool stands_in = output.is_left_out && specs.size() < problem.outputs.size();
    specs.push_back(stands_in ? problem.outputs[specs.size()] : output.spec);
  }
  return specs;
}

// Whether the target was right to answer or to reject, and then whether its shapes are.
std::optional<Failure> judge_reply(const Problem& problem, const TargetInfo& info,
                                   const Reply& reply, bool in_inference) {
  if (reply.status == Status::crashed) return Failure{Kind::crash, reply.message};
  if (reply.status == Status::timed_out) return Failure{Kind::timeout, reply.message};
  const auto demands_rejection = [&](Validity validity) {
    return validity == Validity::invalid || (validity == Validity::invalid_values && !in_inference);
  };
  const bool rejected = reply.status == Status::rejected;
  const bool oracle_rejects = demands_rejection(problem.validity);
  const bool expect_rejects = demands_rejection(problem.expected_validity());
  if (rejected && !in_inference && problem.reference && problem.reference->may_be_rejected)
    return std::nullopt;
  if (rejected == oracle_rejects && rejected == expect_rejects) {
    if (reply.status == Status::malformed)
      return Failure{Kind::wrong_shape, "it gave " + reply.message};
    return rejected ? std::nullopt
                    : compare_shapes(problem, specs_in(reply, problem), info.infers_completely);
  }
  Failure failure{Kind::rejected_valid, reply.message};
  if (!rejected) {
    failure = {Kind::accepted_invalid,
               oracle_rejects ? "it missed the rule that " + problem.reason
                              : "it answered a call that the case expects to be an error"};
  }
  failure.only_against_expect = rejected == oracle_rejects;
  return failure;
}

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

class Trial {
 public:
  Trial(Worker& worker, const Problem& problem, std::span<const TensorSpec> out)
      : worker_(worker),
        problem_(problem),
        request_{.call = problem.call, .execution = problem.test.execution} {
    if (worker.info().scope.out_buffers) request_.out.assign(out.begin(), out.end());
  }

  Verdict infer() {
    request_.action = Action::infer;
    Reply reply = worker_.ask(request_);
    if (reply.status == Status::unsupported) return {.unsupported = reply.message};
    std::optional<Failure> failure = judge_reply(problem_, worker_.info(), reply, true);
    if (failure) failure->in_inference = true;
    if (request_.out.empty()) inferred_ = std::move(reply.outputs);
    return {failure};
  }

  // Stops at the first variant that fails. Unsupported only if they all are.
  Verdict run_each(Action action, std::vector<std::string> variants,
                   std::vector<ReadyVariant>& passed) {
    Stage stage(problem_, worker_.arena(), request_.out);
    relaxed_ = relaxed_reference(problem_, worker_.info().precision);
    request_.action = action;
    request_.returns = problem_.outputs;
    request_.slot_bytes = worker_.arena().slot_bytes();
    Verdict verdict;
    for (size_t i = 0; i < variants.size(); ++i) {
      const std::string& variant = request_.execution.variant = variants[i];
      stage.poison_out_buffers();
      const Reply reply = worker_.ask(request_);
      for (const std::string& further : reply.more_variants) {
        if (std::ranges::count(variants, further) == 0) variants.push_back(further);
      }
      verdict = judge_run(stage, reply);
      if (verdict.failure) {
        if (worker_.info().variants.size() > 1 || variant != variants.front())
          verdict.failure->variant = variant;
        return verdict;
      }
      if (verdict.passed()) passed.push_back({variant, reply.seconds});
    }
    return passed.empty() ? verdict : Verdict{};
  }

 private:
  Verdict judge_run(const Stage& stage, const Reply& reply) {
    if (reply.status == Status::unsupported) return {.unsupported = reply.message};
    std::optional<Failure> failure = judge_reply(problem_, worker_.info(), reply, false);
    if (!failure) failure = compare_strides(inferred_, reply.outputs);
    const bool has_values = !failure && reply.status == Status::answered;
    keep_first_kind(failure, stage.inspect_inputs());
    keep_first_kind(failure, stage.inspect_surroundings(reply.outputs));
    if (failure || !has_values) return {failure};

    std::vector<Values> values;
    failure = stage.collect_outputs(reply.outputs, values);
    if (!failure && !worker_.is_oracle() && values.size() < reply.outputs.size()) {
      failure = {Kind::wrong_shape, fmt::format("it left out output {}", values.size())};
    }
    if (!failure)
      failure = compare_values(problem_, relaxed_ ? *relaxed_ : *problem_.reference, values);
    if (!failure && problem_.reference->must_repeat) {
      if (first_values_.empty()) first_values_ = values;
      failure = compare_runs(first_values_, values);
    }
    return {failure};
  }

  Worker& worker_;
  const Problem& problem_;
  Request request_;
  std::optional<Reference> relaxed_;
  std::vector<ReturnedOutput> inferred_;
  std::vector<Values> first_values_;
};

std::vector<std::string> variants_to_run(const TargetInfo& info, const Problem& problem) {
  std::vector<std::string> variants = info.variants;
  std::stable_partition(variants.begin(), variants.end(), [&](const std::string& name) {
    return name == problem.test.execution.variant;
  });
  if (problem.reference && problem.reference->must_repeat) variants.push_back(variants.front());
  return variants;
}

}  // namespace

Verdict judge(Worker& worker, const Problem& problem) {
  if (auto reason = why_not_covered(worker, problem)) return {.unsupported = reason};
  const TargetInfo& info = worker.info();
  Trial trial(worker, problem, problem.out_buffers);
  Verdict inference = info.infers ? trial.infer() : Verdict{};
  const bool is_down = inference.failure && inference.failure->kind <= Kind::timeout;
  if (!problem.runs || !info.runs || is_down) return inference;

  std::vector<ReadyVariant> passed;
  Verdict run = trial.run_each(Action::run, variants_to_run(info, problem), passed);
  keep_first_kind(inference.failure, run.failure);
  Verdict verdict = inference.failure ? Verdict{inference.failure} : run;
  verdict.skipped_out = problem.test.out && !info.scope.out_buffers;
  return verdict;
}

Verdict judge_for_timing(Worker& worker, const Problem& problem, std::span<const TensorSpec> out,
                         std::vector<ReadyVariant>& ready) {
  if (auto reason = why_not_covered(worker, problem)) return {.unsupported = reason};
  if (!worker.info().runs) return {.unsupported = "it has no kernels"};
  return Trial(worker, problem, out).run_each(Action::prepare, worker.info().timed_variants, ready);
}

}  // namespace opjury::harness
