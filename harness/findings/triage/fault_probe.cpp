#include "harness/findings/triage/fault_probe.h"

#include <algorithm>

namespace opjury::harness {
namespace {

Case refilled(Case test, Fill fill) {
  test.expect.reset();
  test.fill = fill;
  for (Input& input : test.inputs) input.data.reset();
  return test;
}

}  // namespace

FaultProbe::FaultProbe(WorkerSet& workers, size_t participant, Failure like, JudgeOptions options)
    : workers_(workers),
      participant_(participant),
      like_(std::move(like)),
      options_(std::move(options)) {
  options_.only_implementation = like_.variant.implementation;
}

FaultProbe::Result FaultProbe::run(const Case& test, const JudgeOptions& options) const try {
  const TimeoutScope timeout(worker(), std::min(worker().timeout(), Seconds(1)));
  const Problem problem(test);
  const std::optional<Verdict> verdict = workers_.ask(participant_, problem, options);
  if (!verdict || !verdict->failure) return {verdict && verdict->passed() && !problem.is_weak()};
  if (!are_alike(*verdict->failure, like_)) return {};
  return {false, verdict->failure, test};
} catch (const BadInput&) {
  // Its `out` no longer suits it.
  return {};
}

FaultProbe::Result FaultProbe::run_on_several_fills(const Case& test) const {
  Result result = run(test);
  for (const Fill& fill : {Fill{FillKind::real, 1}, Fill{FillKind::exact, 2}}) {
    if (!result.passed || test.infer_only) break;
    if (Result other = run(refilled(test, fill)); other.failure) return other;
  }
  return result;
}

std::string FaultProbe::settled_symptom(const Case& test, const Failure& failure) const {
  if (failure.kind != Kind::wrong_value || test.execution.spread > 1) return failure.symptom;
  Case real = refilled(test, {FillKind::real, 1});
  real.execution.variant = failure.variant;
  real.execution.setup = failure.setup;
  return run(real).failure.value_or(failure).symptom;
}

std::optional<double> FaultProbe::rate_of(const Case& repeated) const {
  constexpr int kRuns = 8;
  double failures = 0;
  double calls = 0;
  for (int i = 0; i < kRuns && (i < 2 || !has_taken_long()); ++i) {
    worker().forget_calls();
    const std::optional<Failure> failure = run(repeated).failure;
    failures += failure ? 1 : 0;
    calls += static_cast<double>(failure ? failure->calls : repeated.execution.repeats);
  }
  return failures > 0 ? std::optional(failures / calls) : std::nullopt;
}

bool FaultProbe::fails_steadily(const Case& test) const {
  constexpr int kCalls = 6;
  Case once = test;
  once.history.clear();
  once.execution.repeats = 1;
  if (!run(once).failure) return false;
  worker().forget_calls();
  int failures = 0;
  for (int i = 0; i < kCalls; ++i) failures += run(once).failure ? 1 : 0;
  return 2 * failures > kCalls;
}

}  // namespace opjury::harness
