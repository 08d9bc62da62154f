#include "harness/nightly/unfinished.h"

#include "harness/campaign/ledger.h"
#include "harness/case/case_json.h"

namespace opjury::harness {
namespace {

constexpr std::string_view kUnfinished = "\nthe run stopped while this case was being shrunk";

// Nothing if the case now passes, or the run is stopped again.
std::optional<Incident> original_incident(const reports::Finding& finding, Jury& jury) {
  Entry entry{parse_case(finding.original_case_json), finding.source, finding.seed, finding.index};
  // The report gave a generated case its `expect`, and a saved case's source has its name.
  if (entry.seed) entry.test.expect.reset();
  if (!entry.seed) entry.test.name.clear();
  try {
    const Outcome outcome = judge_entry(
        entry, jury, false,
        [&](size_t seat, const Problem& problem) { return jury.judge_seat(seat, problem); });
    for (const Incident& incident : outcome.incidents) {
      if (jury.seat(incident.seat).name() == finding.target) return incident;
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
                                               Jury& jury) {
  Triage triage(jury);
  std::vector<Incident> incidents;
  for (const reports::Finding& finding : findings) {
    const std::optional<Incident> incident =
        is_unfinished(finding) ? original_incident(finding, jury) : std::nullopt;
    if (!incident) triage.adopt(finding);
    for (int64_t i = 0; incident && i < finding.count; ++i) incidents.push_back(*incident);
  }
  for (const Incident& incident : incidents) triage.add(incident);
  return triage.findings();
}

}  // namespace opjury::harness
