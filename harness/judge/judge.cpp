#include "harness/judge/judge.h"

#include <algorithm>
#include <utility>

#include "harness/judge/fitting.h"
#include "harness/judge/round_trips.h"
#include "harness/judge/rules.h"
#include "harness/problem/fill.h"

namespace opjury::harness {
namespace {

Precision precision_of(const TargetInfo& info, const std::string& op, const Variant& variant) {
  for (const auto& [start, precision] : info.variant_precisions) {
    if (variant.name().starts_with(start)) return precision;
  }
  return info.contract.terms_for(op).precision.value_or(info.precision);
}

bool is_down(const Verdict& verdict) {
  return verdict.failure && verdict.failure->kind <= Kind::timeout;
}

Request request_for(const TargetInfo& info, const Problem& problem, std::span<const TensorSpec> out,
                    const std::string& setup) {
  Request request{
      .call = problem.call, .execution = problem.test.execution, .returns = problem.outputs};
  request.execution.setup = setup;
  // The variant that a case names may be one that the target would not pick.
  request.execution.exhaustive |= problem.test.execution.variant.is_named();
  if (info.scope.out_buffers) request.out.assign(out.begin(), out.end());
  request.execution.buffers = declared_buffers(info, problem);
  if (request.execution.buffers.in_place) {
    request.out = problem.outputs;
    request.out[0].strides = problem.call.inputs[0].strides;
    for (TensorSpec& buffer : request.out) buffer.strides = strides_of(buffer);
  }
  return request;
}

// Takes one problem through a target's inference and each of its variants, in one set-up.
class VariantJudge {
 public:
  VariantJudge(Connection& connection, const Problem& problem, std::span<const TensorSpec> out,
               const std::string& setup, JudgeOptions options = {})
      : connection_(connection),
        problem_(problem),
        options_(std::move(options)),
        trips_(connection, request_for(connection.info(), problem, out, setup)),
        rules_(problem, connection.info(), connection.is_oracle()) {}

  Verdict infer_and_run() { return with_answers(infer_then_run()); }

  Verdict prepare(std::vector<ReadyVariant>& ready) {
    return with_answers(run_each(Action::prepare, connection_.info().timed_variants, ready));
  }

  void hand_over_outputs() {
    if (options_.outputs != nullptr) *options_.outputs = rules_.take_outputs();
    if (options_.held_to != nullptr && problem_.reference)
      *options_.held_to = rules_.reference().outputs;
  }

 private:
  Verdict with_answers(Verdict verdict) {
    verdict.answers = std::exchange(answers_, {});
    return verdict;
  }

  void note(std::optional<Variant> variant, const Verdict& verdict, const Reply& reply) {
    const Answer::Result result = verdict.failure                    ? Answer::failed
                                  : verdict.unsupported              ? Answer::skipped
                                  : reply.status == Status::rejected ? Answer::rejected
                                                                     : Answer::passed;
    const bool lacks_out = variant && problem_.test.out && trips_.out().empty();
    answers_.push_back({std::move(variant), result, verdict.unsupported, reply.exception,
                        reply.rewriting.empty() && lacks_out
                            ? "the caller's output buffers left aside"
                            : reply.rewriting});
  }

  Verdict infer_then_run() {
    const TargetInfo& info = connection_.info();
    const bool runs = problem_.runs && info.runs;
    Verdict inference;
    if (info.infers && !options_.skips_inference) {
      trips_.begin_inference([&](const Reply& reply) {
        inference = rules_.on_inference(
            reply, trips_.out().empty() && trips_.execution().buffers.reversed.empty());
        note(std::nullopt, inference, reply);
      });
    }
    if (!runs) trips_.finish_inference();
    if (!runs || is_down(inference)) return inference;
    std::vector<ReadyVariant> passed;
    Verdict run = run_each(Action::run, variants_to_run(), passed);
    trips_.finish_inference();
    keep_first_kind(inference.failure, run.failure);
    Verdict verdict = inference.failure ? Verdict{inference.failure} : run;
    verdict.skipped_out = problem_.test.out && !info.scope.out_buffers;
    return verdict;
  }

  // Stops at the first variant that fails. Unsupported only if they all are.
  Verdict run_each(Action action, std::vector<Variant> variants,
                   std::vector<ReadyVariant>& passed) {
    const TargetInfo& info = connection_.info();
    GuardedTensors tensors(problem_, connection_.arena(), trips_.out(), trips_.execution(),
                           options_.unpoisoned);
    // The reply of the run before, if that passed, and the class that it was held to.
    std::optional<Reply> approved;
    Precision held_to = Precision::strict;
    const auto is_held_alike = [&](const Variant& other) {
      return precision_of(info, problem_.test.op, other) == held_to;
    };
    Verdict verdict;
    for (size_t i = 0; i < variants.size(); ++i) {
      if (!is_held_alike(variants[i])) approved.reset();
      held_to = precision_of(info, problem_.test.op, variants[i]);
      if (const std::optional<std::string> reason = rules_.hold_to(held_to)) {
        verdict = skipped_as(Skip::precision_class, *reason);
        note(variants[i], verdict, {});
        continue;
      }
      const auto first = variants.begin() + i;
      RoundTrips::Runs runs =
          approved
              ? trips_.run_like(*approved, tensors,
                                {first, std::find_if_not(first, variants.end(), is_held_alike)})
              : RoundTrips::Runs{0, trips_.run(tensors, action, variants[i])};
      for (size_t k = 0; k < runs.agreeing; ++k) note(variants[i + k], {}, *approved);
      i += runs.next ? runs.agreeing : runs.agreeing - 1;
      if (!runs.next) continue;
      Reply& reply = *runs.next;
      const Variant variant = variants[i];
      add_further_variants(reply, variants, i);
      verdict = rules_.on_run(tensors, reply);
      // A variant that only names the others is no answer.
      if (!verdict.unsupported || reply.more_variants.empty()) note(variant, verdict, reply);
      if (verdict.failure) {
        if (info.variants.size() > 1 || variant != variants.front())
          verdict.failure->variant = variant;
        return verdict;
      }
      approved.reset();
      if (!verdict.passed()) continue;
      passed.push_back({variant, reply.seconds});
      if (action == Action::run && !tensors.is_sparse()) approved = std::move(reply);
    }
    return passed.empty() ? verdict : Verdict{};
  }

  // The case's own variant comes straight after the current one, and the others last.
  void add_further_variants(const Reply& reply, std::vector<Variant>& variants,
                            size_t current) const {
    const Execution& execution = problem_.test.execution;
    const bool is_enough = execution.spread > 1 && reply.status == Status::answered;
    for (const Variant& further : reply.more_variants) {
      if (is_left_out(further) || std::ranges::count(variants, further) > 0) continue;
      if (further == execution.variant) {
        variants.insert(variants.begin() + current + 1, further);
      } else if (!is_enough) {
        variants.push_back(further);
      }
    }
  }

  bool is_masked(const Variant& variant) const {
    return std::ranges::count(options_.left_out, variant.family()) > 0;
  }

  bool is_left_out(const Variant& variant) const {
    const std::string& only = options_.only_implementation;
    return (!only.empty() && variant.implementation != only) || is_masked(variant);
  }

  std::vector<Variant> variants_to_run() const {
    std::vector<Variant> variants = connection_.info().variants;
    std::erase_if(variants, [&](const Variant& variant) { return is_masked(variant); });
    if (variants.empty()) return variants;
    const auto own = std::ranges::find(variants, problem_.test.execution.variant);
    if (own != variants.end()) std::rotate(variants.begin(), own, own + 1);
    // Each run of a spread batch takes many seconds.
    if (problem_.test.execution.spread > 1) variants.resize(1);
    if (problem_.reference && problem_.reference->must_repeat) variants.push_back(variants.front());
    return variants;
  }

  Connection& connection_;
  const Problem& problem_;
  JudgeOptions options_;
  std::vector<Answer> answers_;
  RoundTrips trips_;
  VerdictRules rules_;
};

// Makes the call as often as the case says, and stops at the first failure.
Verdict judge_repeatedly(Connection& connection, const Problem& posed, const std::string& setup,
                         const JudgeOptions& options) {
  const std::unique_ptr<const Problem> fitted = fitted_to(connection.info(), posed);
  const Problem& problem = fitted ? *fitted : posed;
  VariantJudge variants(connection, problem, problem.out_buffers, setup, options);
  Verdict verdict = variants.infer_and_run();
  int64_t calls = 1;
  for (; calls < problem.test.execution.repeats && verdict.passed(); ++calls)
    verdict = variants.infer_and_run();
  if (verdict.failure) verdict.failure->calls = calls;
  variants.hand_over_outputs();
  verdict.was_relaid = needs_other_layout(connection.info(), posed);
  return verdict;
}

// An earlier call that kills the target leaves nothing to judge, so that is the verdict.
std::optional<Verdict> make_earlier_calls(Connection& connection, const Problem& problem,
                                          const std::string& setup) {
  for (const auto& earlier : problem.earlier) {
    if (why_not_covered(connection.info(), *earlier)) continue;
    Verdict verdict = judge_repeatedly(connection, *earlier, setup, {});
    if (!is_down(verdict)) continue;
    verdict.failure->message = "in an earlier call, " + verdict.failure->message;
    return verdict;
  }
  return std::nullopt;
}

}  // namespace

bool JudgeOptions::leave_out(const Failure& failure) {
  if (failure.in_inference) return !std::exchange(skips_inference, true);
  const std::string& family = failure.variant.family();
  if (!failure.variant.is_named() || std::ranges::count(left_out, family) > 0) return false;
  left_out.push_back(family);
  return true;
}

JudgeOptions only(const Variant& variant, const TargetInfo& info) {
  JudgeOptions options{.skips_inference = true};
  for (const Variant& other : info.variants) {
    if (other.family() != variant.family()) options.left_out.push_back(other.family());
  }
  return options;
}

std::string setup_for(const TargetInfo& info, const Case& test) {
  if (info.setups.empty()) return "";
  if (std::ranges::count(info.setups, test.execution.setup) > 0) return test.execution.setup;
  return info.setups[test.fill.seed / kFillPatterns % info.setups.size()];
}

Verdict judge(Connection& connection, const Problem& problem, const JudgeOptions& options) {
  if (auto reason = why_not_covered(connection.info(), problem))
    return skipped_as(Skip::undeclared, *reason);
  const std::string setup = setup_for(connection.info(), problem.test);
  std::optional<Verdict> verdict = make_earlier_calls(connection, problem, setup);
  if (!verdict) verdict = judge_repeatedly(connection, problem, setup, options);
  if (verdict->failure) verdict->failure->setup = setup;
  return *verdict;
}

Verdict judge_for_timing(Connection& connection, const Problem& problem,
                         std::span<const TensorSpec> out, std::vector<ReadyVariant>& ready) {
  if (auto reason = why_not_covered(connection.info(), problem))
    return skipped_as(Skip::undeclared, *reason);
  if (!connection.info().runs) return skipped_as(Skip::undeclared, "it has no kernels");
  // Another layout would be another piece of work.
  if (needs_other_layout(connection.info(), problem))
    return skipped_as(Skip::undeclared, "it does not cover this layout");
  const std::unique_ptr<const Problem> fitted = fitted_to(connection.info(), problem);
  std::vector<TensorSpec> buffers(out.begin(), out.end());
  for (size_t i = 0; fitted && i < buffers.size(); ++i)
    buffers[i].dtype = fitted->outputs.at(i).dtype;
  return VariantJudge(connection, fitted ? *fitted : problem, buffers, problem.test.execution.setup)
      .prepare(ready);
}

}  // namespace opjury::harness
