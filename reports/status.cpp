#include "reports/status.h"

#include <algorithm>

#include "reports/unjudged.h"

namespace opjury::reports {

int exit_status(const Report& report) {
  const Summary& summary = report.summary;
  if (!report.errors.empty() || !unjudged_errors(report).empty()) return kCouldNotRun;
  const bool has_unexplained_failures =
      summary.failed > 0 && std::ranges::all_of(report.findings, &Finding::against_oracle);
  if (has_unexplained_failures || std::ranges::any_of(report.findings, &Finding::fails_the_run))
    return kDiverged;
  if (summary.passed + summary.failed == 0) return kCouldNotRun;
  // A fuzz run may end at any case. The others were asked to judge all of theirs, and a merged
  // report has an error for each that did not.
  const bool may_stop_early = report.generator || !report.parts.empty();
  return report.complete || may_stop_early ? kNothingDiverged : kCouldNotRun;
}

}  // namespace opjury::reports
