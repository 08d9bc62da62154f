#include "harness/cli/session.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "harness/version.h"
#include "ops/text.h"
#include "reports/terminal.h"

namespace opjury::harness {
namespace {

std::atomic<bool> stop_requested = false;

// The first signal stops the run in good order, and a second one kills it.
void stop_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { stop_requested = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

JuryOptions jury_options(const TargetTable& table, const JudgingArguments& arguments,
                         bool is_timed) {
  JuryOptions options{.worker = {Seconds(arguments.timeout), arguments.memory_limit, is_timed,
                                 arguments.show_output, &stop_requested}};
  std::vector<Launch>& seats = options.seats;
  const auto add_seat = [&](const Launch& launch) {
    if (std::ranges::count(seats, launch.name, &Launch::name) == 0) seats.push_back(launch);
  };
  for (const std::string& given : arguments.targets)
    add_seat(launch_for(table, given, arguments.python));
  for (const TargetEntry& entry : table) {
    if (arguments.targets.empty() && entry.is_default) add_seat({entry.name});
  }
  const std::string oracle = lowercase(arguments.oracle);
  if (oracle == "naive") return options;
  const auto entry = std::ranges::find(table, oracle, &TargetEntry::name);
  if (entry == table.end() || !entry->create_oracle)
    throw BadInput("--oracle: '" + oracle + "' is no oracle; choose onednn or naive");
  // A benchmark races its default targets against the oracle, and checks them by the naive loops.
  if (!is_timed || arguments.targets.empty()) add_seat({oracle, !is_timed});
  return options;
}

reports::Hardware this_hardware() {
  utsname system{};
  uname(&system);
  reports::Hardware hardware{
      system.machine, available_cores(),
      fmt::format("{} {} {}", system.sysname, system.release, system.machine)};
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) hardware.cpu = line.substr(line.find(':') + 2);
  }
  return hardware;
}

void clear_progress() {
  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\r\x1b[K");
}

}  // namespace

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0
             ? CPU_COUNT(&cores)
             : static_cast<int>(std::thread::hardware_concurrency());
}

void print_message(std::string_view message) {
  clear_progress();
  std::istringstream lines{std::string(message)};
  const char* lead = "opjury: ";
  for (std::string line; std::getline(lines, line); lead = "  ")
    fmt::print(stderr, "{}{}\n", lead, reports::printable(line));
}

std::string shell_line(const std::vector<std::string>& words) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=,./:@%";
  std::vector<std::string> quoted;
  for (const std::string& word : words) {
    std::string escaped;
    for (char letter : word) escaped += letter == '\'' ? "'\\''" : std::string(1, letter);
    const bool is_plain = !word.empty() && word.find_first_not_of(kPlain) == std::string::npos;
    quoted.push_back(is_plain ? word : fmt::format("'{}'", escaped));
  }
  return join(quoted, " ");
}

Session::Session(const Program& program, JudgingArguments arguments, bool is_timed)
    : program_(program),
      arguments_(std::move(arguments)),
      options_(jury_options(program.targets, arguments_, is_timed)),
      jury_(options_),
      report_{.command = shell_line(program.words),
              .version = kVersion,
              .compiler = kCompiler,
              .hardware = this_hardware()} {}

Campaign Session::campaign() const {
  return {.jury = options_,
          .jobs = arguments_.jobs > 0 ? arguments_.jobs : available_cores(),
          .fail_fast = arguments_.fail_fast};
}

Publishing Session::publishing(std::optional<int64_t> total) {
  stop_on_signals();
  if (!arguments_.out.empty()) folder_.emplace(arguments_.out);
  if (folder_ && !folder_->previous_run().empty()) {
    print_message("the last run's findings are now in " + folder_->previous_run().string());
  }
  Publishing publishing{folder_ ? &*folder_ : nullptr,
                        [this](reports::Finding& finding) { add_commands(finding); }};
  if (isatty(STDERR_FILENO) != 0) {
    publishing.show_progress = [this, total](const reports::Report&) { show_progress(total); };
  }
  return publishing;
}

void Session::add_commands(reports::Finding& finding) const {
  std::vector<std::string> all_targets;
  for (const Launch& launch : options_.seats) {
    if (!launch.is_oracle) all_targets.push_back(launch.name);
  }
  const auto command = [&](std::vector<std::string> words,
                           const std::vector<std::string>& targets) {
    words.insert(words.begin(), {program_.words.front(), "replay"});
    for (const std::string& target : targets) words.insert(words.end(), {"--target", target});
    if (arguments_.python != kDefaultPython)
      words.insert(words.end(), {"--python", arguments_.python});
    if (arguments_.timeout != kDefaultTimeout)
      words.insert(words.end(), {"--timeout", fmt::format("{}s", arguments_.timeout)});
    if (arguments_.memory_limit != kDefaultMemoryLimit) {
      words.insert(words.end(), {"--memory-limit", std::to_string(arguments_.memory_limit)});
    }
    return shell_line(words);
  };
  if (finding.seed) {
    std::vector<std::string> words{"--seed", std::to_string(*finding.seed), "--index",
                                   std::to_string(*finding.index)};
    words.insert(words.end(), generator_words.begin(), generator_words.end());
    finding.regenerate = command(words, all_targets);
  }
  // Without a folder there is no file, so the command brings the case along.
  const auto replay = [&](const std::string& path) {
    return command({path}, finding.against_oracle ? all_targets : std::vector{finding.target});
  };
  finding.replay =
      folder_ ? replay(folder_->finding_path(finding.id).string())
              : shell_line({"printf", "%s", finding.case_json}) + " | " + replay("/dev/stdin");
}

void Session::show_progress(std::optional<int64_t> total) {
  constexpr double kInterval = 0.2;
  const reports::Summary& summary = report_.summary;
  if (summary.seconds - last_progress_ < kInterval) return;
  last_progress_ = summary.seconds;
  fmt::print(stderr, "\r\x1b[K{:.0f} s  {}{} cases  {}/s  {} failed  {} findings", summary.seconds,
             reports::grouped(summary.cases()), total ? " of " + reports::grouped(*total) : "",
             reports::grouped(std::llround(static_cast<double>(summary.cases()) / summary.seconds)),
             reports::grouped(summary.failed), report_.findings.size());
}

int Session::finish(const std::string& tables) {
  clear_progress();
  fmt::print("{}{}", tables, reports::closing_summary(report_));
  if (folder_) fmt::print("report: {}\n", reports::printable(folder_->report_path().string()));
  std::fflush(stdout);
  for (const std::string& error : report_.errors) print_message(error);
  if (!report_.errors.empty()) return kCouldNotRun;
  if (report_.summary.failed > 0) return kDiverged;
  if (report_.summary.passed == 0) {
    print_message("no case was judged");
    for (const reports::Participant& participant : report_.participants) {
      for (const auto& [reason, count] : participant.unsupported_reasons) {
        if (!participant.is_oracle)
          print_message(fmt::format("{} declined {}: {}", participant.name, count, reason));
      }
    }
    return kCouldNotRun;
  }
  // A fuzz run may end at any case. The others were asked to judge all of theirs.
  return report_.complete || report_.generator ? kNothingDiverged : kCouldNotRun;
}

}  // namespace opjury::harness
