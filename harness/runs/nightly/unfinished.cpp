#include "harness/runs/nightly/unfinished.h"

#include "harness/runs/campaign/recorder.h"
#include "harness/sources/files/case_json.h"

namespace opjury::harness {
namespace {

constexpr std::string_view kUnfinished = "\nthe run stopped while this case was being shrunk";

// Nothing if the case now passes, or the run is stopped again.
std::optional<FailedCase> original_failure(const reports::Finding& finding, WorkerSet& workers) {
  SourcedCase entry{parse_case(finding.original_case_json), finding.source, finding.seed,
                    finding.index};
  // The report gave a generated case its `expect`, and a saved case's source has its name.
  if (entry.seed) entry.test.expect.reset();
  if (!entry.seed) entry.test.name.clear();
  try {
    const Outcome outcome =
        judge_entry(entry, workers, false, [&](size_t participant, const Problem& problem) {
          return workers.ask(participant, problem);
        });
    for (const FailedCase& failed : outcome.failures) {
      if (workers.at(failed.participant).name() == finding.target) return failed;
    }
  } catch (const Interrupted&) {
    // The finding stays as it is.
  }
  return std::nullopt;
}

}  // namespace

void mark_unfinished(reports::Finding& finding) {
  if (!is_unfinished(finding)) finding.message += kUnfinished;
}

bool is_unfinished(const reports::Finding& finding) {
  return finding.message.ends_with(kUnfinished);
}

std::vector<reports::Finding> finish_shrinking(const std::vector<reports::Finding>& findings,
                                               WorkerSet& workers) {
  Triage triage(workers);
  std::vector<FailedCase> failures;
  for (const reports::Finding& finding : findings) {
    const std::optional<FailedCase> failed =
        is_unfinished(finding) ? original_failure(finding, workers) : std::nullopt;
    if (!failed) triage.adopt(finding);
    for (int64_t i = 0; failed && i < finding.count; ++i) failures.push_back(*failed);
  }
  for (const FailedCase& failed : failures) triage.add(failed);
  return triage.findings();
}

}  // namespace opjury::harness
