#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/findings/triage/backlog.h"
#include "harness/runs/campaign/counting.h"
#include "harness/sources/generate/pair_coverage.h"
#include "reports/folder.h"

namespace opjury::harness {

// What became of one case.
struct Outcome {
  // Set, with its place, for a case that could not be judged.
  std::string error{};
  // By participant; nothing from an oracle that was not asked.
  std::vector<std::optional<Verdict>> verdicts{};
  std::vector<FailedCase> failures{};
  CountedCase test{};
  // For the coverage of feature pairs; none unless the call is valid and runs.
  FeatureBits counted{};
  // A call that the end of the run cut short.
  struct Overdue {
    std::string source;
    size_t participant = 0;
    Seconds silence{0};
  } overdue{};
  int64_t number = 0;  // in its campaign
  // Where the time went.
  Seconds generating{0};
  Seconds posing{0};
  Seconds comparing{0};
  std::vector<Seconds> waiting{};  // by participant
};

// Poses an entry's case, and asks each participant through `ask`: an oracle only if a target judged
// it.
Outcome judge_entry(
    const SourcedCase& entry, WorkerSet& workers, bool keeps_matrix,
    const std::function<std::optional<Verdict>(size_t participant, const Problem&)>& ask);

// Where the report goes, and how the commands in it are spelled.
struct Publishing {
  reports::Folder* folder = nullptr;
  // Sees each form before they are grouped, and says whether it is known.
  std::function<void(reports::Finding&)> review{};
  // Sets a finding's `replay` and `regenerate`.
  std::function<void(reports::Finding&)> add_commands{};
  // Called between cases and while the recorder waits.
  std::function<void(const reports::Report&)> show_progress{};
  // The ids of the saved findings that are being replayed. None becomes a form of another.
  std::set<std::string> replayed_ids{};
};

// Counts outcomes into a report, and saves it whenever there is a new finding.
class Recorder {
 public:
  Recorder(WorkerSet& workers, reports::Report& report, Publishing publishing,
           std::span<const reports::Finding> earlier_findings = {}, Seconds time_used = {});

  // Its failures go to the backlog.
  void record(const Outcome& outcome);
  bool has_backlog() const { return !backlog_.empty(); }
  void examine_next(Seconds slice = Seconds::max(), const Allowance& allowance = {});
  Seconds shrinking_time() const { return shrinking_time_; }
  // Shows progress, and saves the report if the last save was a while ago.
  void tick();
  void save();

  Seconds elapsed() const { return watch_.elapsed(); }
  std::vector<reports::Finding> findings() { return backlog_.findings(); }

 private:
  void count_times(const Outcome& outcome);

  WorkerSet& workers_;
  Triage triage_;
  Backlog backlog_{triage_};
  PairCounter pairs_;
  reports::Report& report_;
  Publishing publishing_;
  Stopwatch watch_;
  double earlier_seconds_;  // of its start, and of the run that it resumes
  Seconds last_save_{0};
  Seconds shrinking_time_{0};
};

}  // namespace opjury::harness
