#include "harness/runs/campaign/idle_variants.h"

#include <algorithm>

#include "harness/sources/generate/generator.h"
#include "reports/unjudged.h"

namespace opjury::harness {
namespace {

bool takes_some_call(WorkerSet& workers, size_t participant, const Variant& variant,
                     Deadline deadline) {
  constexpr int kMostCalls = 5000;
  constexpr Seconds kMostTime{20};
  const TargetInfo& info = workers.at(participant).info();
  Scope scope = info.scope;
  scope.invalid_calls = scope.shape_only_calls = scope.unknown_sizes = false;
  const Generator generator(scope);
  const JudgeOptions alone = only(variant, info);
  deadline = std::min(deadline, Deadline(kMostTime));
  for (int index = 0; index < kMostCalls && !deadline.has_passed(); ++index) {
    const Problem problem(generator.at(0, index));
    if (!problem.reference || problem.is_weak()) continue;
    const std::vector<Answer> answers = workers.ask(participant, problem, alone).value().answers;
    if (std::ranges::any_of(answers, [&](const Answer& answer) {
          return answer.variant == variant && answer.result <= Answer::failed;
        })) {
      return true;
    }
  }
  return false;
}

}  // namespace

void mark_idle_variants(WorkerSet& workers, reports::Report& report, Deadline deadline) try {
  for (size_t i = 0; i < report.participants.size() && !report.benchmark_threads; ++i) {
    reports::Participant& target = report.participants[i];
    target.idle_variants.clear();
    // Its finding may be why a later variant never ran, and the run fails anyway.
    const bool has_failed = std::ranges::any_of(report.findings, [&](const auto& finding) {
      return finding.fails_the_run() && finding.target == target.name;
    });
    if (target.is_oracle || has_failed) continue;
    for (const std::string& variant : reports::unjudged_variants(target)) {
      if (takes_some_call(workers, i, variant, deadline)) target.idle_variants.push_back(variant);
    }
  }
} catch (const Interrupted&) {
  // What was not seen to take a call stays an error.
}

}  // namespace opjury::harness
