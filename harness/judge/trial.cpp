#include "harness/judge/trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "harness/case/fill.h"
#include "harness/judge/compare.h"
#include "harness/judge/stage.h"

namespace opjury::harness {
namespace {

std::optional<std::string> why_not_covered(const Respondent& respondent, const Problem& problem) {
  const TargetInfo& info = respondent.info();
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
  return std::nullopt;
}

Precision precision_of(const TargetInfo& info, const std::string& variant) {
  for (const auto& [start, precision] : info.variant_precisions) {
    if (variant.starts_with(start)) return precision;
  }
  return info.precision;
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
  if (is_fatal(reply.status))
    return Failure{reply.status == Status::timed_out ? Kind::timeout : Kind::crash, reply.message};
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

bool is_down(const Verdict& verdict) {
  return verdict.failure && verdict.failure->kind <= Kind::timeout;
}

// One problem put to a target, in one of its set-ups.
class Trial {
 public:
  Trial(Respondent& respondent, const Problem& problem, std::span<const TensorSpec> out,
        const std::string& setup)
      : respondent_(respondent),
        problem_(problem),
        request_{.call = problem.call, .execution = problem.test.execution} {
    request_.execution.setup = setup;
    // The variant that a case names may be one that the target would not pick.
    request_.execution.exhaustive |= !problem.test.execution.variant.empty();
    if (respondent.info().scope.out_buffers) request_.out.assign(out.begin(), out.end());
  }

  // Inference, then the runs.
  Verdict conduct(const std::string& only_implementation) {
    only_implementation_ = only_implementation;
    const TargetInfo& info = respondent_.info();
    const bool runs = problem_.runs && info.runs;
    inference_ = {};
    owes_inference_ = info.infers;
    if (!runs || !respondent_.takes_sequences()) infer_if_owed();
    if (!runs || is_down(inference_)) return inference_;

    std::vector<ReadyVariant> passed;
    Verdict run = run_each(Action::run, variants_to_run(), passed);
    infer_if_owed();
    keep_first_kind(inference_.failure, run.failure);
    Verdict verdict = inference_.failure ? Verdict{inference_.failure} : run;
    verdict.skipped_out = problem_.test.out && !info.scope.out_buffers;
    return verdict;
  }

  // Stops at the first variant that fails. Unsupported only if they all are.
  Verdict run_each(Action action, std::vector<std::string> variants,
                   std::vector<ReadyVariant>& passed) {
    Stage stage(problem_, respondent_.arena(), request_.out);
    request_.returns = problem_.outputs;
    request_.slot_bytes = respondent_.arena().slot_bytes();
    const bool may_sweep = respondent_.takes_sequences() && !stage.is_sparse();
    // The reply of the run before, if it passed.
    std::optional<Reply> approved;
    Verdict verdict;
    for (size_t i = 0; i < variants.size(); ++i) {
      const Precision precision = precision_of(respondent_.info(), variants[i]);
      if (precision != precision_) approved.reset();
      verdict = {.unsupported = hold_to(precision)};
      if (verdict.unsupported) continue;
      Reply reply;
      if (approved) {
        const size_t agreeing = sweep(stage, std::span(variants).subspan(i), *approved, reply);
        const bool did_all_agree = agreeing == request_.sweep.variants.size();
        i += did_all_agree ? agreeing - 1 : agreeing;
        if (did_all_agree) continue;
      } else {
        reply = run_once(stage, action, variants[i]);
      }
      const std::string variant = variants[i];
      for (const std::string& further : reply.more_variants) {
        if (is_left_out(further) || std::ranges::count(variants, further) > 0) continue;
        const bool is_own = further == problem_.test.execution.variant;
        variants.insert(is_own ? variants.begin() + i + 1 : variants.end(), further);
      }
      verdict = judge_run(stage, reply);
      if (verdict.failure) {
        if (respondent_.info().variants.size() > 1 || variant != variants.front())
          verdict.failure->variant = variant;
        return verdict;
      }
      approved.reset();
      if (!verdict.passed()) continue;
      passed.push_back({variant, reply.seconds});
      if (may_sweep) approved = std::move(reply);
    }
    return passed.empty() ? verdict : Verdict{};
  }

  std::vector<Values> take_outputs() { return std::move(values_); }

 private:
  void infer_if_owed() {
    if (!std::exchange(owes_inference_, false)) return;
    request_.action = Action::infer;
    judge_inference(respondent_.ask(request_));
  }

  void judge_inference(Reply reply) {
    if (reply.status == Status::unsupported) {
      inference_.unsupported = reply.message;
      return;
    }
    inference_.failure = judge_reply(problem_, respondent_.info(), reply, true);
    if (inference_.failure) inference_.failure->in_inference = true;
    if (request_.out.empty()) inferred_ = std::move(reply.outputs);
  }

  // Any inference that is still owed goes in the same request.
  Reply run_once(Stage& stage, Action action, const std::string& variant) {
    request_.action = action;
    request_.execution.variant = variant;
    request_.sweep = {};
    request_.infers_first = std::exchange(owes_inference_, false);
    stage.poison_out_buffers();
    respondent_.arena().progress() = 0;
    Reply reply = respondent_.ask(request_);
    if (!reply.inference.empty()) {
      judge_inference(std::move(std::exchange(reply.inference, {}).front()));
    } else if (request_.infers_first && respondent_.arena().progress() == 0) {
      judge_inference(reply);
    }
    return reply;
  }

  // Sweeps the first variants, as far as they are of this precision class. Gives how many did just
  // as the approved run. Where that is not all, `reply` and the arena are those of the next.
  size_t sweep(const Stage& stage, std::span<const std::string> variants, const Reply& approved,
               Reply& reply) {
    const auto end = std::ranges::find_if(variants, [&](const std::string& variant) {
      return precision_of(respondent_.info(), variant) != precision_;
    });
    request_.action = Action::sweep;
    request_.sweep = {{variants.begin(), end}, approved, stage.footprint(approved.outputs)};
    respondent_.arena().progress() = 0;
    reply = respondent_.ask(request_);
    const int64_t most = (end - variants.begin()) - (reply == approved ? 0 : 1);
    return std::clamp(int64_t{respondent_.arena().progress()}, int64_t{0}, most);
  }

  bool is_left_out(const std::string& variant) const {
    return !only_implementation_.empty() && implementation_of(variant) != only_implementation_;
  }

  std::vector<std::string> variants_to_run() const {
    std::vector<std::string> variants = respondent_.info().variants;
    const auto own = std::ranges::find(variants, problem_.test.execution.variant);
    if (own != variants.end()) std::rotate(variants.begin(), own, own + 1);
    // Each run of a spread batch takes many seconds.
    if (problem_.test.execution.spread > 1) variants.resize(1);
    if (problem_.reference && problem_.reference->must_repeat) variants.push_back(variants.front());
    return variants;
  }

  // Takes the bounds of this class. Gives the reason if it promises nothing for the problem.
  std::optional<std::string> hold_to(Precision precision) {
    if (std::exchange(precision_, precision) == precision) return outside_precision_;
    outside_precision_ = outside_precision(problem_, precision);
    relaxed_ = relaxed_reference(problem_, precision);
    return outside_precision_;
  }

  Verdict judge_run(Stage& stage, const Reply& reply) {
    if (reply.status == Status::unsupported) return {.unsupported = reply.message};
    if (reply.status == Status::out_of_memory && stage.is_sparse())
      return {.unsupported = "it ran out of memory on a tensor of the huge tier"};
    const bool gave_up = reply.status == Status::rejected ||
                         reply.status == Status::out_of_memory || reply.status == Status::timed_out;
    if (gave_up && problem_.is_extreme())
      return {.unsupported = "it gave up on an extreme pad or step"};
    std::optional<Failure> failure = judge_reply(problem_, respondent_.info(), reply, false);
    if (!failure) failure = compare_strides(inferred_, reply.outputs);
    const bool has_values = !failure && reply.status == Status::answered && problem_.reference;
    keep_first_kind(failure, stage.inspect_inputs());
    keep_first_kind(failure, stage.inspect_surroundings(reply.outputs));
    if (failure || !has_values) return {failure};

    values_.clear();
    failure = stage.collect_outputs(reply.outputs, values_);
    if (!failure && !respondent_.is_oracle() && values_.size() < reply.outputs.size()) {
      failure = {Kind::wrong_shape, fmt::format("it left out output {}", values_.size())};
    }
    if (!failure)
      failure = compare_values(problem_, relaxed_ ? *relaxed_ : *problem_.reference, values_);
    if (!failure && problem_.reference->must_repeat) {
      if (first_values_.empty()) first_values_ = values_;
      failure = compare_runs(first_values_, values_);
    }
    return {failure};
  }

  Respondent& respondent_;
  const Problem& problem_;
  Request request_;
  std::string only_implementation_;
  Precision precision_ = Precision::strict;
  std::optional<std::string> outside_precision_;
  std::optional<Reference> relaxed_;
  bool owes_inference_ = false;
  Verdict inference_;
  std::vector<ReturnedOutput> inferred_;
  std::vector<Values> values_;
  std::vector<Values> first_values_;
};

// Makes the call as often as the case says, and stops at the first failure.
Verdict judge_repeatedly(Respondent& respondent, const Problem& problem, const std::string& setup,
                         const JudgeOptions& options) {
  Trial trial(respondent, problem, problem.out_buffers, setup);
  Verdict verdict = trial.conduct(options.only_implementation);
  int64_t calls = 1;
  for (; calls < problem.test.execution.repeats && verdict.passed(); ++calls)
    verdict = trial.conduct(options.only_implementation);
  if (verdict.failure) verdict.failure->calls = calls;
  if (options.outputs != nullptr) *options.outputs = trial.take_outputs();
  return verdict;
}

// An earlier call that kills the target leaves nothing to judge, so that is the verdict.
std::optional<Verdict> make_earlier_calls(Respondent& respondent, const Problem& problem,
                                          const std::string& setup) {
  for (const auto& earlier : problem.earlier) {
    if (why_not_covered(respondent, *earlier)) continue;
    Verdict verdict = judge_repeatedly(respondent, *earlier, setup, {});
    if (!is_down(verdict)) continue;
    verdict.failure->message = "in an earlier call, " + verdict.failure->message;
    return verdict;
  }
  return std::nullopt;
}

}  // namespace

std::string setup_for(const TargetInfo& info, const Case& test) {
  if (info.setups.empty()) return "";
  if (std::ranges::count(info.setups, test.execution.setup) > 0) return test.execution.setup;
  return info.setups[test.fill.seed / kFillPatterns % info.setups.size()];
}

Verdict judge(Respondent& respondent, const Problem& problem, const JudgeOptions& options) {
  if (auto reason = why_not_covered(respondent, problem)) return {.unsupported = reason};
  const std::string setup = setup_for(respondent.info(), problem.test);
  std::optional<Verdict> verdict = make_earlier_calls(respondent, problem, setup);
  if (!verdict) verdict = judge_repeatedly(respondent, problem, setup, options);
  if (verdict->failure) verdict->failure->setup = setup;
  return *verdict;
}

Verdict judge_for_timing(Respondent& respondent, const Problem& problem,
                         std::span<const TensorSpec> out, std::vector<ReadyVariant>& ready) {
  if (auto reason = why_not_covered(respondent, problem)) return {.unsupported = reason};
  if (!respondent.info().runs) return {.unsupported = "it has no kernels"};
  return Trial(respondent, problem, out, problem.test.execution.setup)
      .run_each(Action::prepare, respondent.info().timed_variants, ready);
}

}  // namespace opjury::harness
