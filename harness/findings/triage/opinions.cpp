#include "harness/findings/triage/opinions.h"

#include <fmt/core.h>

#include <cmath>

namespace opjury::harness {
namespace {

bool fail_alike(const Failure& a, const Failure& b) {
  if (a.kind != b.kind || a.mismatch.has_value() != b.mismatch.has_value()) return false;
  if (!a.mismatch)
    return a.kind == Kind::rejected_valid ||
           (a.kind == Kind::wrong_shape && a.message == b.message);
  const bool same_value = a.mismatch->actual == b.mismatch->actual ||
                          std::abs(a.actual - b.actual) <= 2 * a.mismatch->bound.value_or(0);
  return a.mismatch->output == b.mismatch->output && a.mismatch->index == b.mismatch->index &&
         same_value;
}

std::string naive_opinion(const Problem& problem, const Failure& failure) {
  if (problem.validity != Validity::valid) return "rejects the call";
  if (failure.mismatch) return "gives " + failure.mismatch->expected;
  std::string text = "gives";
  for (const TensorSpec& output : problem.outputs) text += " " + spec_text(output);
  return text;
}

}  // namespace

void record_opinions(WorkerSet& workers, size_t participant, const Problem& problem,
                     const Failure& failure, reports::Finding& finding) {
  if (failure.only_against_expect) {
    finding.oracles["naive"] = "agrees with " + finding.target;
    finding.stands_alone = "expect";
    return;
  }
  finding.oracles["naive"] = naive_opinion(problem, failure);
  int with_naive = 0;
  int with_target = 0;
  for (size_t other = 0; other < workers.size(); ++other) {
    const std::string& name = workers.at(other).name();
    // The naive target is the naive oracle again, and no second vote.
    if (other == participant || name == "naive") continue;
    const std::optional<Verdict> verdict = workers.ask(other, problem);
    std::string& opinion = finding.oracles[name];
    if (!verdict) {
      opinion = "is asked only about valid calls that run";
    } else if (verdict->unsupported) {
      opinion = "cannot say: " + verdict->unsupported->reason;
    } else if (verdict->passed() || verdict->failure->only_against_expect) {
      opinion = "agrees with naive";
      ++with_naive;
    } else if (fail_alike(failure, *verdict->failure)) {
      opinion = "agrees with " + finding.target;
      ++with_target;
    } else {
      opinion = fmt::format("differs from both ({})", name_of(verdict->failure->kind));
    }
  }
  if (with_naive > 0 && with_target == 0) finding.stands_alone = finding.target;
  if (with_target > 0 && with_naive == 0) finding.stands_alone = "naive";
}

}  // namespace opjury::harness
