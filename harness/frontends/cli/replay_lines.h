#pragma once

// The shell commands in a finding.

#include <filesystem>
#include <string>
#include <vector>

#include "harness/frontends/cli/commands.h"

namespace opjury::harness {

// As one line that a POSIX shell splits into these words again.
std::string shell_line(const std::vector<std::string>& words);

// Sets `replay` and `regenerate` for a run on `targets`. `file` is where the finding is saved.
// Where that is empty, the command brings the case along.
void write_replay_lines(reports::Finding& finding, const std::string& program,
                        const JudgingArguments& arguments, const std::vector<std::string>& targets,
                        const std::vector<std::string>& generator_words,
                        const std::filesystem::path& file);

// Points the commands of a saved finding at this `program` and `file`, and keeps their options.
void move_replay_lines(reports::Finding& finding, const std::string& program,
                       const std::filesystem::path& file);

}  // namespace opjury::harness
