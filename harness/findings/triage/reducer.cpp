#include "harness/findings/triage/reducer.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "harness/findings/diagnose/diagnosis.h"
#include "harness/findings/shrink/shrinker.h"
#include "harness/findings/shrink/simplify.h"
#include "harness/findings/triage/scales.h"
#include "harness/judge/symptom.h"
#include "harness/operators/calls.h"
#include "harness/problem/allowed_sizes.h"

namespace opjury::harness {

namespace {

constexpr double kMostCost = 24;
constexpr double kQuickStartCost = 1.0 / 20;
constexpr double kCallCost = 1.0 / 2000;
// Only so slow a candidate is charged for its time, so that others shrink alike on any machine.
constexpr Seconds kSlowCandidate{0.1};
// A failure that comes this many times in a row is taken to come every time.
constexpr int kSteadyRuns = 24;
constexpr int kSteadyStarts = 8;
constexpr double kMostRepeatedWork = 2e8;
// For the candidates of a case that hangs, and of any other.
constexpr Seconds kHangingTimeout{0.2};
constexpr Seconds kShrinkingTimeout{1};

double work_of(const Case& test) {
  return std::ranges::all_of(test.inputs, is_known, &Input::spec) ? Simplifier(test).work() : 0;
}

Case without_state(Case test) {
  test.expect.reset();
  test.history.clear();
  test.execution.repeats = 1;
  return test;
}

// The shrinker tries small sizes and powers of two, and a contract may allow none of them.
bool take_smaller_allowed_size(const Contract& contract, Case& test,
                               const StillFails& still_fails) {
  if (!std::ranges::all_of(test.inputs, is_known, &Input::spec) || !outputs_if_valid(test))
    return false;
  const Simplifier simplifier(test);
  for (Case& candidate : with_smaller_allowed_sizes(contract.terms_for(test.op), test)) {
    if (!simplifier.admit(candidate) || !still_fails(Problem(candidate))) continue;
    test = std::move(candidate);
    return true;
  }
  return false;
}

}  // namespace

FailureReducer::FailureReducer(WorkerSet& workers, const FailedCase& failed)
    : test(failed.latest()), failure(failed.failure), workers_(workers), failed_(failed) {
  // The oracle cannot say what a smaller case's `expect` would be.
  if (failure.only_against_expect) return;
  test.expect.reset();
  test.program.clear();
  test.execution.setup = failure.setup;
  test.execution.variant = failure.variant;
  bare_ = without_state(test);
}

std::optional<Failure> FailureReducer::observe(const Problem& problem, const JudgeOptions& asked) {
  const int64_t starts = worker().starts();
  const Seconds waited = worker().waited();
  const Failure& first = failed_.failure;
  JudgeOptions options = failed_.unmasking;
  options.only_implementation = first.variant.implementation;
  options.outputs = asked.outputs;
  options.held_to = asked.held_to;
  options.unpoisoned = asked.unpoisoned;
  const std::optional<Verdict> verdict = workers_.ask(failed_.participant, problem, options);
  const std::optional<Failure> seen = verdict ? verdict->failure : std::nullopt;

  const int64_t calls =
      (seen ? seen->calls : problem.test.execution.repeats) + std::ssize(problem.earlier);
  const double start_cost = worker().is_slow_to_start() ? 1 : kQuickStartCost;
  cost += start_cost * static_cast<double>(worker().starts() - starts);
  cost += kCallCost * static_cast<double>(calls - 1);
  const Seconds time = worker().waited() - waited;
  if (seen && seen->kind == Kind::timeout) {
    cost += 1;
  } else if (time / calls > kSlowCandidate) {
    cost += time.count();
  }
  crashed_otherwise_ = seen && !are_alike(*seen, first) && seen->symptom == kStrayAccess;
  return seen && are_alike(*seen, first) ? seen : std::nullopt;
}

bool FailureReducer::fails(const Problem& problem) {
  const std::optional<Failure> seen = observe(problem);
  if (!seen || is_other_fault(problem.test, *seen)) return false;
  failure = *seen;
  return true;
}

bool FailureReducer::fails_afresh(const Case& candidate) {
  worker().forget_calls();
  return fails(Problem(candidate));
}

void FailureReducer::shrink_while_affordable(State state) {
  struct TooCostly {};
  const TimeoutScope timeout(
      worker(), std::min(worker().timeout(),
                         failure.kind == Kind::timeout ? kHangingTimeout : kShrinkingTimeout));
  const double most_cost = cost + kMostCost;
  test.name = test.source = "";
  has_settled = false;
  const auto needs_of = [&](const Problem& problem) {
    const std::vector<std::string> needs = Fingerprint(problem, failure.in_inference).needs();
    return Features(needs.begin(), needs.end());
  };
  Features needs = needs_of(Problem(test, false));
  const auto still_fails = [&](const Problem& problem) {
    if (cost >= most_cost) throw TooCostly{};
    // Most candidates pass, and need no fresh process to show it.
    if (state == State::overwritten && !observe(problem)) return false;
    if (state != State::none) worker().forget_calls();
    if (fails(problem)) {
      needs = needs_of(problem);
      return true;
    }
    std::vector<std::string> lost;
    std::ranges::set_difference(needs, needs_of(problem), std::back_inserter(lost));
    if (lost.size() == 1) tested_needs.insert(lost.front());
    if (lost == std::vector<std::string>{kPlacement}) is_placed_to_evade = crashed_otherwise_;
    return false;
  };
  try {
    do {
      shrink(test, still_fails, &has_settled);
    } while (take_smaller_allowed_size(worker().info().contract, test, still_fails));
  } catch (const TooCostly&) {
    // `test` is the simplest case so far.
  }
}

bool FailureReducer::shrink_in_place() {
  {
    const TimeoutScope timeout(
        worker(), std::min(worker().timeout(),
                           failure.kind == Kind::timeout ? kHangingTimeout : Seconds::max()));
    if (!fails(Problem(bare_))) return false;
  }
  test = bare_;
  shrink_while_affordable(State::none);
  return true;
}

bool FailureReducer::is_reliable() {
  if (!fails_afresh(test)) return false;
  const bool is_fatal = failure.kind <= Kind::timeout;
  if (failure.kind == Kind::timeout || test.execution.spread > 1 ||
      (is_fatal && worker().is_slow_to_start()))
    return true;
  const Problem problem(test);
  const double work = work_of(test);
  // After a crash, each run is a process's first.
  const int steady_runs = is_fatal ? kSteadyStarts : kSteadyRuns;
  int runs = 1;
  while (runs < steady_runs && runs * work < kMostRepeatedWork && test.history.empty() &&
         observe(problem))
    ++runs;
  if (runs == steady_runs || runs * work >= kMostRepeatedWork) return true;
  // It may still be certain on a process's first call.
  for (int starts = 1; starts < (worker().is_slow_to_start() ? 2 : kSteadyStarts); ++starts) {
    if (!fails_afresh(test)) return false;
  }
  return true;
}

bool FailureReducer::take_if_reliable(const Case& candidate) {
  const Failure seen = failure;
  const Case kept = std::exchange(test, candidate);
  if (is_reliable()) return true;
  test = kept;
  failure = seen;
  return false;
}

// Takes the case with enough repeats for a replay to fail: the same call every time, or well past
// the latest of a few.
bool FailureReducer::take_repeated(Case candidate, int64_t most_repeats) {
  constexpr int64_t kMargin = 16;
  if (failed_.failure.kind == Kind::timeout) most_repeats = std::min<int64_t>(most_repeats, 64);
  const double affordable = kMostRepeatedWork / std::max(work_of(candidate), 1.0);
  candidate.execution.repeats = std::clamp<int64_t>(std::llround(affordable), 2, most_repeats);
  if (candidate.execution.spread > 1 || !fails_afresh(candidate)) return false;
  Dims calls{failure.calls};
  while (calls.size() < 4)
    calls.push_back(fails_afresh(candidate) ? failure.calls : candidate.execution.repeats + 1);
  const auto [earliest, latest] = std::ranges::minmax(calls);
  // A process that starts a few pages smaller reaches its memory limit later.
  const int64_t enough = failure.message.starts_with(kOverMemoryLimit) ? 2 * latest : latest;
  candidate.execution.repeats =
      earliest == latest && latest > 2 ? enough : std::bit_ceil<uint64_t>(kMargin * latest);
  candidate.execution.repeats = std::min(candidate.execution.repeats, kMostRepeats);
  test = std::move(candidate);
  return true;
}

bool FailureReducer::take_with_recalled(size_t most) {
  if (!failed_.recall) return false;
  Case candidate = bare_;
  std::vector<Case> cases = failed_.recall(most);
  cases.push_back(failed_.latest());
  for (Case& earlier : cases) {
    if (setup_for(worker().info(), earlier) != bare_.execution.setup) continue;
    candidate.history.insert(candidate.history.end(), earlier.history.begin(),
                             earlier.history.end());
    earlier.history.clear();
    earlier.expect.reset();
    candidate.history.push_back(std::move(earlier));
  }
  candidate.history.pop_back();
  return !candidate.history.empty() && take_if_reliable(candidate);
}

bool FailureReducer::reproduce() {
  test = bare_;
  failure = failed_.failure;
  if (take_if_reliable(bare_)) return true;
  const Case& original = failed_.latest();
  for (const Case& earlier : original.history) {
    // It may be that call itself that kills the target.
    Case alone = without_state(earlier);
    alone.execution.setup = bare_.execution.setup;
    if (failure.kind <= Kind::timeout && take_if_reliable(alone)) return true;
  }
  // Each in turn finds rarer faults than the one before, at a higher price.
  if (take_repeated(bare_, 64) || take_with_recalled(0) || take_with_recalled(16) ||
      take_repeated(bare_, std::max<int64_t>(4096, original.execution.repeats)) ||
      take_with_recalled(256) || take_with_recalled(SIZE_MAX)) {
    return true;
  }
  test.history = original.history;
  test.execution.repeats = original.execution.repeats;
  return false;
}

void FailureReducer::shrink_afresh() {
  const Case reproduced = test;
  const Failure reproduced_failure = failure;
  bool is_overwritten = false;
  if (!test.history.empty()) {
    worker().forget_calls();
    observe(Problem(without_state(test)));
    is_overwritten = observe(Problem(test)).has_value();
  }
  shrink_while_affordable(is_overwritten ? State::overwritten : State::lasting);
  const int64_t repeats = test.execution.repeats;
  if (repeats > 1 ? take_repeated(test, 4 * repeats) : is_reliable()) return;
  test = reproduced;
  failure = reproduced_failure;
  has_settled = false;
}

void FailureReducer::tidy() {
  const std::vector<std::string>& setups = worker().info().setups;
  if (!setups.empty() && test.execution.setup != setups.front()) {
    Case candidate = test;
    candidate.execution.setup = setups.front();
    if (fails_afresh(candidate)) test = std::move(candidate);
  }
  // A finding names its variant, which implies the walk.
  test.execution.exhaustive = false;
  for (Case& earlier : test.history) {
    earlier.name = "";
    earlier.execution.exhaustive &= !failure.variant.implementation.empty();
  }
}

reports::Diagnosis FailureReducer::diagnose(std::span<const std::string> needs) {
  const TimeoutScope timeout(worker(), std::min(worker().timeout(), kShrinkingTimeout));
  const bool needs_fresh_process = !test.history.empty() || test.execution.repeats > 1;
  return harness::diagnose(test, failure, has_settled ? std::optional(needs) : std::nullopt,
                           [&](const Problem& problem, const JudgeOptions& asked) {
                             if (needs_fresh_process) worker().forget_calls();
                             return observe(problem, asked);
                           });
}

}  // namespace opjury::harness
