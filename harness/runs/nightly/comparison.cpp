#include "harness/runs/nightly/comparison.h"

#include <algorithm>

#include "harness/findings/triage/causes.h"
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
  const std::vector<reports::Finding> old_forms = each_form(baseline.findings);
  std::vector<reports::Finding> forms = each_form(std::move(report.findings));
  for (reports::Finding& form : forms) {
    form.in_baseline = std::ranges::any_of(
        old_forms, [&](const reports::Finding& old) { return matcher.accepts(old, form); });
  }
  // A fault that has spread is new, and not fixed.
  const auto remains = [&](const reports::Finding& old) {
    return std::ranges::any_of(forms, [&](const reports::Finding& form) {
      return matcher.explains(old, form) || matcher.explains(form, old);
    });
  };
  reports::Comparison comparison{baseline_path};
  for (const reports::Finding& old : old_forms) {
    if (!remains(old))
      (was_retried(old, report) ? comparison.fixed : comparison.not_retried).push_back(old);
  }
  comparison.fixed = by_cause(std::move(comparison.fixed));
  comparison.not_retried = by_cause(std::move(comparison.not_retried));
  report.findings = by_cause(std::move(forms));
  report.comparison = std::move(comparison);
}

}  // namespace opjury::harness
