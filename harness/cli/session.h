#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/campaign/campaign.h"
#include "harness/cli/commands.h"

namespace opjury::harness {

int available_cores();

// What every judging command does around its own work: starts the workers, handles Ctrl-C, shows
// progress, writes the report, prints the summary and picks the exit status.
class Session {
 public:
  Session(const Program& program, JudgingArguments arguments, bool is_timed = false);

  Jury& jury() { return jury_; }
  reports::Report& report() { return report_; }

  // With this session's targets and jobs, and no cases yet.
  Campaign campaign() const;

  // Opens the output folder, so it comes after all that can refuse the command. `total` is the
  // number of cases, where that is known.
  Publishing publishing(std::optional<int64_t> total);

  // The generator's options as the user gave them, for the commands that regenerate a case.
  std::vector<std::string> generator_words;

  // Prints `tables` and the summary.
  int finish(const std::string& tables = "");

 private:
  void add_commands(reports::Finding& finding) const;
  void show_progress(std::optional<int64_t> total);

  const Program& program_;
  JudgingArguments arguments_;
  JuryOptions options_;
  Jury jury_;
  reports::Report report_;
  std::optional<reports::Folder> folder_;
  double last_progress_ = 0;
};

// To standard error, as "opjury: ...".
void print_message(std::string_view message);

// As one line that a POSIX shell splits into these words again.
std::string shell_line(const std::vector<std::string>& words);

}  // namespace opjury::harness
