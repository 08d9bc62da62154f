#include "harness/frontends/cli/resume.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/frontends/cli/messages.h"
#include "harness/frontends/cli/replay_lines.h"
#include "harness/support/version.h"
#include "ops/text.h"
#include "reports/folder.h"
#include "reports/read.h"

namespace opjury::harness {
namespace {

using Options = std::map<std::string, std::vector<std::string>>;

// They belong to one sitting, not to the run.
bool is_unrecorded(const std::string& name) {
  return name == "--out" || name == "--resume" || name == "--jobs" || name == "--format" ||
         name == "--fail-fast" || name == "--show-output" || name == "--host";
}

bool is_budget(const std::string& name) { return name == "--time" || name == "--cases"; }

// They change neither the cases nor the verdicts.
bool may_change(const std::string& name) {
  return is_budget(name) || name == "--known" || name == "--min-judged" || name == "--python";
}

Options given_options(const CLI::App& command) {
  Options options;
  for (const CLI::Option* option : command.get_options()) {
    const std::string name = option->get_name();
    if (option->count() > 0 && !is_unrecorded(name)) options[name] = option->results();
  }
  return options;
}

void restore_options(CLI::App& command, const Options& recorded, const std::string& path) {
  const Options given = given_options(command);
  bool has_new_budget = false;
  for (const auto& [name, values] : given) {
    has_new_budget = has_new_budget || is_budget(name);
    const auto earlier = recorded.find(name);
    if (may_change(name) || (earlier != recorded.end() && earlier->second == values)) continue;
    throw BadInput(fmt::format(
        "--resume: the run of {} had {}; leave {} out to go on with it, or start another run "
        "without --resume",
        path, earlier == recorded.end() ? "no " + name : name + " " + shell_line(earlier->second),
        name));
  }
  for (const auto& [name, values] : recorded) {
    if (given.contains(name) || is_unrecorded(name) || (has_new_budget && is_budget(name)))
      continue;
    CLI::Option* option = command.get_option_no_throw(name);
    if (option == nullptr) throw BadInput(fmt::format("{}: unknown option {}", path, name));
    option->add_result(values)->run_callback();
  }
}

std::string participants_text(const reports::Report& report) {
  std::vector<std::string> names;
  names.reserve(report.participants.size());
  for (const reports::Participant& participant : report.participants)
    names.push_back(participant.version.empty() ? participant.name
                                                : participant.name + " " + participant.version);
  return join(names, ", ");
}

// The program's own kernels have its version, and a run outlives an upgrade. What follows that
// version, such as a GPU's name, must stay.
bool is_same_participant(const reports::Participant& before, const reports::Participant& now) {
  if (before.name != now.name) return false;
  const bool is_own = !reports::is_file_target(now.name) && now.version.starts_with(kVersion);
  const size_t rest = std::min(before.version.find(' '), before.version.size());
  return now.version == (is_own ? kVersion + before.version.substr(rest) : before.version);
}

}  // namespace

void add_resume_option(CLI::App& command, JudgingArguments& arguments) {
  command.add_flag("--resume", arguments.resume,
                   "Go on with the run in --out, with the options that it had");
}

void settle_request(CLI::App& command, JudgingArguments& arguments) {
  const std::string path = std::filesystem::path(arguments.out) / reports::kReportFile;
  if (arguments.resume && arguments.out.empty())
    throw BadInput("--resume needs the folder in --out");
  const bool is_fuzz = command.get_name() == "fuzz";
  if (arguments.resume && std::filesystem::exists(path)) {
    reports::Report report = reports::load_report(path);
    if (!report.request || report.generator.has_value() != is_fuzz ||
        report.request->options.contains("--draws-per-shape")) {
      throw BadInput(fmt::format("--resume: {} does not record a run of `opjury {}`", path,
                                 command.get_name()));
    }
    if (is_fuzz)
      report.request->options["--generator"] = {std::to_string(report.generator->version)};
    restore_options(command, report.request->options, path);
    arguments.resumed = std::move(report);
  } else if (arguments.resume) {
    // A scheduler gives a job the same command the first time and when it is requeued.
    if (is_fuzz && command.count("--seed") == 0)
      throw BadInput(
          fmt::format("--resume: there is no {}; name the run's folder with --out", path));
    print_message(fmt::format("there is no {} to resume, so the run starts", path));
  }
  arguments.request = {.options = given_options(command)};
}

void refuse_another_run(const reports::Report& resumed, const reports::Report& fresh) {
  const auto refuse = [](const std::string& cause) {
    throw BadInput(fmt::format("--resume: {}; start another run without --resume", cause));
  };
  if (!std::ranges::equal(resumed.participants, fresh.participants, is_same_participant))
    refuse(fmt::format("the run had {}, and this has {}", participants_text(resumed),
                       participants_text(fresh)));
  if (resumed.suite_version != fresh.suite_version) refuse("the suite has changed since the run");
  if (resumed.generator != fresh.generator)
    refuse("its cases would differ, since what the targets cover or --around has changed");
}

}  // namespace opjury::harness
