#pragma once

#include <optional>

#include <string>
#include <system_error>
#include <vector>

#include "harness/frontends/cli/commands.h"
#include "harness/frontends/cli/machine.h"
#include "harness/frontends/cli/messages.h"
#include "harness/frontends/cli/replay_lines.h"
#include "harness/runs/campaign/campaign.h"
#include "harness/runs/nightly/corpus.h"
#include "harness/runs/nightly/known.h"
#include "harness/runs/nightly/listed.h"

namespace opjury::harness {

// What every judging command does around its own work: starts the workers, handles Ctrl-C, shows
// progress, writes the report, prints the summary and picks the exit status.
class Session {
 public:
  Session(const Program& program, JudgingArguments arguments, bool is_timed = false);

  WorkerSet& workers() { return workers_; }
  reports::Report& report() { return report_; }

  // Whether a run with these --op and --dtype limits has the operator. One that is not a core
  // operator must be named there or by a target, which may have to be a user's own.
  bool includes(const Scope& named, const std::string& op, bool heeds_ready_made = true);
  // With this session's targets and jobs, and no cases yet.
  Campaign campaign() const;

  // Runs it after the corpus, and from where a resumed run stopped. It opens the output folder, so
  // it comes after all that can refuse the command.
  void judge(Campaign campaign);

  // Opens the output folder, for a command that keeps a recorder of its own. `total` is the number
  // of cases, where that is known.
  Publishing publishing(std::optional<int64_t> total);

  // The generator's options, for the command that regenerates a finding's original case.
  std::function<std::vector<std::string>(const reports::Finding&)> generator_words;

  // Of the saved findings among the cases, without their other forms.
  std::set<std::string> replayed_ids;

  // By operator: the variants that saved cases name.
  std::map<std::string, std::set<std::string>> named_variants;

  // Sees each case of the corpus first, and gives false for one to leave out.
  std::function<bool(Case&)> adapt_saved_case = [](Case&) { return true; };

  // Prints `tables` and the summary.
  int finish(const std::string& tables = "");

 private:
  bool take_up_resumed_run();
  std::vector<SourcedCase> saved_entries();
  int64_t put_saved_cases_first(Campaign& campaign);
  void skip_what_is_done(Campaign& campaign) const;
  std::vector<reports::Finding> earlier_findings() const;
  void review(reports::Finding& form);
  void add_commands(reports::Finding& finding) const;
  void warn_of_absent_variants();
  void stop_writing(const std::system_error& error);

  Stopwatch since_start_;
  const Program& program_;
  JudgingArguments arguments_;
  WorkerSetOptions options_;
  WorkerSet workers_;
  KnownReview known_;
  reports::Report report_;
  std::optional<reports::Folder> folder_;
  std::optional<Corpus> corpus_;
  bool is_resumed_ = false;
  Deadline end_;
  std::optional<std::vector<ListedFault>> shipped_;
  std::map<std::string, std::string> listed_names_;  // by id
};

}  // namespace opjury::harness
