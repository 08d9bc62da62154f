#pragma once

// Failures that a project has accepted. docs/reference/reports.md describes their file.

#include <string>
#include <vector>

#include "harness/findings/triage/triage.h"
#include "harness/judge/worker_set.h"
#include "harness/problem/limits.h"

namespace opjury::harness {

// Throws BadInput unless its case can be judged. `path` is for the message.
void check_known_entry(const reports::Finding& entry, const std::string& path,
                       const Limits& limits);

// What became of the entries that are against the run's participants, when their cases were run
// again.
struct KnownReview {
  // Those that fail as they did, or that only ever fail by chance. They name their participant as
  // this run does, and have a count of 0.
  std::vector<reports::Finding> accepted;
  std::vector<reports::KnownFinding> no_longer_failing;
  // Those of them that now fail in another way, and the cases near an entry that have begun to
  // fail.
  std::vector<SourcedCase> changed;

  // Empty for a finding that is not accepted.
  std::string reason_for(const reports::Finding& finding) const;
};

// Throws Interrupted, and BadInput for a file or an entry that cannot be read.
KnownReview review_known(std::span<const std::string> paths, const Limits& limits,
                         WorkerSet& workers);

// Without a target to ask: accepts the findings that an entry explains, and no others.
void mark_known(std::span<const std::string> paths, const Limits& limits, reports::Report& report);

}  // namespace opjury::harness
