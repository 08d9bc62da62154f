#include "harness/runs/nightly/comparison.h"

#include <algorithm>

#include "harness/runs/nightly/finding_matcher.h"
#include "reports/sum.h"

namespace opjury::harness {
namespace {

// As far as the report tells.
bool was_retried(const reports::Finding& finding, const reports::Report& report) {
  if (report.generator && std::ranges::count(report.generator->ops, finding.op) == 0) return false;
  if (report.participants.empty()) return true;
  const reports::Participant* target = find_participant(report.participants, finding.target);
  if (target == nullptr) return false;
  // A target that now declines the operator has not mended it.
  if (const auto own = target->operators.find(finding.op);
      own != target->operators.end() && own->second.judged == 0 && !own->second.skipped.empty())
    return false;
  return target->tally.passed + target->tally.failed > 0 &&
         (!report.suite_version || target->is_oracle || target->matrix.contains(finding.op));
}

}  // namespace

void compare_with(const reports::Report& baseline, const std::string& baseline_path,
                  reports::Report& report) {
  FindingMatcher matcher;
  for (reports::Finding& finding : report.findings) {
    finding.in_baseline = std::ranges::any_of(baseline.findings, [&](const reports::Finding& old) {
      return matcher.accepts(old, finding);
    });
  }
  reports::Comparison comparison{baseline_path};
  for (const reports::Finding& old : baseline.findings) {
    // A fault that has spread is new, and not fixed.
    const bool remains = std::ranges::any_of(report.findings, [&](const reports::Finding& finding) {
      return matcher.explains(old, finding) || matcher.explains(finding, old);
    });
    if (!remains)
      (was_retried(old, report) ? comparison.fixed : comparison.not_retried).push_back(old);
  }
  report.comparison = std::move(comparison);
}

}  // namespace opjury::harness
