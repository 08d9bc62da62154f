#include "harness/frontends/cli/replay_lines.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/targets/worker/messages.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

using ShellWords = std::vector<std::string>;

constexpr const char* kStandardInput = "/dev/stdin";

// The inverse of shell_line.
ShellWords shell_words(std::string_view line) {
  ShellWords words(1);
  bool is_quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '\'') {
      is_quoted = !is_quoted;
    } else if (line[i] == ' ' && !is_quoted) {
      words.emplace_back();
    } else {
      const bool is_escape = line[i] == '\\' && !is_quoted && i + 1 < line.size();
      words.back() += line[is_escape ? ++i : i];
    }
  }
  return words;
}

// Those that bear on a verdict.
ShellWords judging_words(const JudgingArguments& arguments, const ShellWords& targets,
                         const reports::Finding& finding) {
  ShellWords words;
  for (const std::string& target : targets) words.insert(words.end(), {"--target", target});
  if (arguments.python != kDefaultPython) words.insert(words.end(), {"--python", arguments.python});
  if (arguments.timeout != kDefaultTimeout)
    words.insert(words.end(), {"--timeout", fmt::format("{}s", arguments.timeout)});
  int64_t memory_limit = arguments.memory_limit;
  // A shrunk case only just exceeds the limit, and the next process may be a little smaller.
  // Repeated calls have a margin of their own.
  if (finding.message.starts_with(kOverMemoryLimit) &&
      std::ranges::count(finding.needs, "repeated calls") == 0)
    memory_limit -= memory_limit / 32;
  if (memory_limit != kDefaultMemoryLimit)
    words.insert(words.end(), {"--memory-limit", std::to_string(memory_limit)});
  for (std::string& word : limit_words(arguments.limits)) words.push_back(std::move(word));
  return words;
}

std::string replay_line(const reports::Finding& finding, const std::string& program,
                        const std::filesystem::path& file, ShellWords options) {
  // A path that starts with a dash would be taken for an option.
  const std::string path = file.string().starts_with('-') ? "." / file : file;
  options.insert(options.begin(), {program, "replay", path.empty() ? kStandardInput : path});
  if (!path.empty()) return shell_line(options);
  return shell_line({"printf", "%s", finding.case_json}) + " | " + shell_line(options);
}

}  // namespace

std::string shell_line(const ShellWords& words) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=,./:@%";
  ShellWords quoted;
  for (const std::string& word : words) {
    std::string escaped;
    for (char letter : word) escaped += letter == '\'' ? "'\\''" : std::string(1, letter);
    const bool is_plain = !word.empty() && word.find_first_not_of(kPlain) == std::string::npos;
    quoted.push_back(is_plain ? word : fmt::format("'{}'", escaped));
  }
  return join(quoted, " ");
}

void write_replay_lines(reports::Finding& finding, const std::string& program,
                        const JudgingArguments& arguments, const ShellWords& targets,
                        const ShellWords& generator_words, const std::filesystem::path& file) {
  // Another target may not cover the case, and would then end the replay with status 2.
  const ShellWords options = judging_words(
      arguments, finding.against_oracle ? targets : ShellWords{finding.target}, finding);
  // Only its own Python code can draw a check's cases again.
  if (finding.seed && finding.index && !arguments.host) {
    ShellWords words{program,   "replay",
                     "--seed",  std::to_string(*finding.seed),
                     "--index", std::to_string(*finding.index)};
    for (const ShellWords& more : {generator_words, options})
      words.insert(words.end(), more.begin(), more.end());
    finding.regenerate = shell_line(words);
  }
  finding.replay = replay_line(finding, program, file, options);
}

void move_replay_lines(reports::Finding& finding, const std::string& program,
                       const std::filesystem::path& file) {
  for (reports::Finding& form : finding.other_forms) move_replay_lines(form, program, file);
  ShellWords options = shell_words(finding.replay);
  options.erase(options.begin(), std::ranges::find(options, "--target"));
  if (options.empty()) options = {"--target", finding.target};
  finding.replay = replay_line(finding, program, file, options);
  if (finding.regenerate.empty()) return;
  ShellWords words = shell_words(finding.regenerate);
  words.front() = program;
  finding.regenerate = shell_line(words);
}

}  // namespace opjury::harness
