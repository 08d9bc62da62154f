#include "harness/judge/trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "harness/case/fill.h"
#include "harness/judge/compare.h"
#include "harness/judge/replies.h"
#include "harness/judge/stage.h"
#include "harness/worker/snapshot.h"

namespace opjury::harness {
namespace {

Precision precision_of(const TargetInfo& info, const std::string& variant) {
  for (const auto& [start, precision] : info.variant_precisions) {
    if (variant.starts_with(start)) return precision;
  }
  return info.precision;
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
    // The reply of the run before, if that passed.
    std::optional<Reply> approved;
    Verdict verdict;
    for (size_t i = 0; i < variants.size(); ++i) {
      const Precision precision = precision_of(respondent_.info(), variants[i]);
      if (precision != precision_) approved.reset();
      verdict = {.unsupported = hold_to(precision)};
      if (verdict.unsupported) continue;
      Runs runs = approved ? run_like(*approved, stage, std::span(variants).subspan(i))
                           : Runs{0, run_once(stage, action, variants[i])};
      i += runs.next ? runs.agreeing : runs.agreeing - 1;
      if (!runs.next) continue;
      Reply& reply = *runs.next;
      const std::string variant = variants[i];
      add_further_variants(reply, variants, i);
      verdict = judge_run(stage, reply);
      if (verdict.failure) {
        if (respondent_.info().variants.size() > 1 || variant != variants.front())
          verdict.failure->variant = variant;
        return verdict;
      }
      approved.reset();
      if (!verdict.passed()) continue;
      passed.push_back({variant, reply.seconds});
      if (action == Action::run && !stage.is_sparse()) approved = std::move(reply);
    }
    return passed.empty() ? verdict : Verdict{};
  }

  std::vector<Values> take_outputs() { return std::move(values_); }

 private:
  // How many variants did just as an approved run, and the reply of the one after them, if that has
  // run too. The arena is then as it left it.
  struct Runs {
    size_t agreeing;
    std::optional<Reply> next{};
  };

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
      if (!is_fatal(reply.status)) return run_once(stage, action, variant);
    }
    return reply;
  }

  // Runs one or more of the first variants. They mostly agree to the bit, and comparing bytes is
  // far quicker than judging them.
  Runs run_like(const Reply& approved, Stage& stage, std::span<const std::string> variants) {
    // A worker's snapshot counts against the target's memory.
    constexpr int64_t kMostSweptBytes = 1 << 20;
    std::vector<Arena::Stretch> footprint = stage.footprint(approved.outputs);
    if (!respondent_.takes_sequences() || Snapshot::total_bytes(footprint) > kMostSweptBytes) {
      const Snapshot approved_memory(respondent_.arena(), footprint);
      Reply reply = run_once(stage, Action::run, variants.front());
      if (reply == approved && approved_memory.matches_arena()) return {1};
      return {0, std::move(reply)};
    }
    const auto end = std::ranges::find_if(variants, [&](const std::string& variant) {
      return precision_of(respondent_.info(), variant) != precision_;
    });
    request_.action = Action::sweep;
    request_.sweep = {{variants.begin(), end}, approved, std::move(footprint)};
    respondent_.arena().progress() = 0;
    Reply reply = respondent_.ask(request_);
    // The target may have written over the counter.
    const size_t agreeing = respondent_.arena().progress();
    const size_t asked = request_.sweep.variants.size();
    if (reply.did_all_agree) return {std::clamp<size_t>(agreeing, 1, asked)};
    return {std::min(agreeing, asked - 1), std::move(reply)};
  }

  // The case's own variant comes straight after the current one, and the others last.
  void add_further_variants(const Reply& reply, std::vector<std::string>& variants,
                            size_t current) const {
    const Execution& execution = problem_.test.execution;
    const bool is_enough = execution.spread > 1 && reply.status == Status::answered;
    for (const std::string& further : reply.more_variants) {
      if (is_left_out(further) || std::ranges::count(variants, further) > 0) continue;
      if (further == execution.variant) {
        variants.insert(variants.begin() + current + 1, further);
      } else if (!is_enough) {
        variants.push_back(further);
      }
    }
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
    if (why_not_covered(respondent.info(), *earlier)) continue;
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
  if (auto reason = why_not_covered(respondent.info(), problem)) return {.unsupported = reason};
  const std::string setup = setup_for(respondent.info(), problem.test);
  std::optional<Verdict> verdict = make_earlier_calls(respondent, problem, setup);
  if (!verdict) verdict = judge_repeatedly(respondent, problem, setup, options);
  if (verdict->failure) verdict->failure->setup = setup;
  return *verdict;
}

Verdict judge_for_timing(Respondent& respondent, const Problem& problem,
                         std::span<const TensorSpec> out, std::vector<ReadyVariant>& ready) {
  if (auto reason = why_not_covered(respondent.info(), problem)) return {.unsupported = reason};
  if (!respondent.info().runs) return {.unsupported = "it has no kernels"};
  return Trial(respondent, problem, out, problem.test.execution.setup)
      .run_each(Action::prepare, respondent.info().timed_variants, ready);
}

}  // namespace opjury::harness
