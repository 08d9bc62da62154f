#pragma once

#include <functional>
#include <optional>

#include "harness/runs/campaign/recorder.h"

namespace opjury::harness {

struct Campaign {
  WorkerSetOptions workers;
  // Called from many threads at once, with each number below `count`.
  std::function<SourcedCase(int64_t number)> entry_at{};
  int64_t count = INT64_MAX;
  std::optional<Seconds> time{};
  // How much of it went before the campaign began.
  Seconds time_used{0};
  // Whether `time` runs while a job's workers start.
  bool times_start_up = true;
  int jobs = 1;
  bool fail_fast = false;
  bool keeps_matrix = false;
  // The number of the first entry. A resumed run has counted those before it into its report.
  int64_t first = 0;
  // Failures that one of these explains join it, unshrunk. It is reported once its count is above
  // 0.
  std::vector<reports::Finding> earlier_findings{};
  // Findings that `fail_fast` goes past.
  std::function<bool(const reports::Finding&)> is_accepted{};
};

// Judges cases on `jobs` threads, each with workers of its own, and records their outcomes in
// order, so that the report does not depend on the number of jobs. `lead` shrinks what fails. The
// counts and times that `report` already has are added to.
void run_campaign(const Campaign& campaign, WorkerSet& lead, reports::Report& report,
                  const Publishing& publishing);

}  // namespace opjury::harness
