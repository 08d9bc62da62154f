#include "harness/frontends/cli/cli.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>

#include "harness/frontends/cli/command_line.h"
#include "harness/frontends/cli/messages.h"
#include "harness/frontends/cli/resume.h"
#include "harness/support/build_name.h"
#include "harness/targets/builtin/table.h"
#include "harness/targets/worker/serve.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

void add_fuzz(CLI::App& app, CommandLine& line) {
  CLI::App& command =
      add_command(app, "fuzz", "Generate cases, judge the targets, and shrink what fails",
                  "Examples:\n  opjury fuzz --time 90s\n"
                  "  opjury fuzz --op conv,max_pool --dtype f32 --seed 7 --cases 100000");
  const auto arguments = std::make_shared<FuzzArguments>();
  FuzzArguments& fuzz = *arguments;
  add_generator_options(command, fuzz.generator);
  add_run_options(command, fuzz, line.judging);
  add_resume_option(command, line.judging);
  add_judging_options(command, line.judging, "opjury-out");
  command.callback([&line, &command, arguments] {
    settle_request(command, line.judging);
    line.status = fuzz_command(line.program, line.judging, *arguments);
  });
}

void add_replay(CLI::App& app, CommandLine& line) {
  CLI::App& command = add_command(app, "replay", "Judge saved cases, or one case of a fuzz run",
                                  "Examples:\n  opjury replay opjury-out/findings/5c1f09ab.json\n"
                                  "  opjury replay --seed 7 --index 1204 --op conv\n"
                                  "  opjury replay --report opjury-out/report.json --index 1204");
  const auto arguments = std::make_shared<ReplayArguments>();
  ReplayArguments& replay = *arguments;
  CLI::Option* paths = command
                           .add_option("PATH", replay.paths,
                                       "A .json or .jsonl file, a finding, a report, or a folder")
                           ->type_name("");
  add_parsed(command, "--seed", "N", replay.generator.seed, count_between(0, UINT64_MAX),
             "The seed of the run")
      ->excludes(paths);
  add_parsed(command, "--index", "I", replay.index, count_between(0, INT64_MAX),
             "The case's number in the run")
      ->excludes(paths);
  CLI::Option* report = command.add_option(
      "--report", replay.report, "Take the seed and options from the run's report or folder");
  report->type_name("FILE")->excludes(paths);
  for (CLI::Option* option : add_generator_options(command, replay.generator))
    option->excludes(paths)->excludes(report);
  command
      .add_option("--scope", replay.scope,
                  "The run's whole scope, as a finding gives it, whatever the targets now cover")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->excludes(paths)
      ->excludes(report)
      ->excludes("--op", "--dtype");
  command.add_option("--hash", replay.hash, "Refuse any case but the one with this hash")
      ->type_name("HASH")
      ->excludes(paths);
  add_judging_options(command, line.judging, "");
  command.callback(
      [&line, arguments] { line.status = replay_command(line.program, line.judging, *arguments); });
}

void add_conform(CLI::App& app, CommandLine& line) {
  CLI::App& command =
      add_command(app, "conform", "Judge the fixed conformance suite, and print its matrix",
                  "Example:\n  opjury conform --target onednn --out conformance");
  const auto filter = std::make_shared<GeneratorArguments>();
  add_filter_options(command, *filter);
  add_resume_option(command, line.judging);
  add_judging_options(command, line.judging, "opjury-out/conform");
  command.callback([&line, &command, filter] {
    settle_request(command, line.judging);
    line.status = conform_command(line.program, line.judging, *filter);
  });
}

void add_infer(CLI::App& app, CommandLine& line) {
  CLI::App& command =
      *app.add_subcommand("infer", "Print a case's output dtypes, shapes and strides as JSON");
  command.footer("Exit status: 2 for an invalid call, unless the case expects the error.");
  const auto path = std::make_shared<std::string>();
  command.add_option("CASE", *path, "A case; a file of several gives a line for each")
      ->type_name("")
      ->required();
  command.callback([&line, path] { line.status = infer_command(*path); });
}

void add_export(CLI::App& app, CommandLine& line) {
  CLI::App& command =
      *app.add_subcommand("export", "Print a finding as a program that needs no opjury");
  command.footer(
      "It is C++ for onednn, and a Python script for your own Python file or plugin, a check's "
      "kernel,\ntorch, onnxruntime and onnx-reference.\n"
      "--target exports the case for another target than the finding's.\n\n"
      "Example:\n  opjury export opjury-out/findings/5c1f09ab.json > reproduce.py");
  const auto path = std::make_shared<std::string>();
  command.add_option("FINDING", *path, "A finding, or with --target any one case")
      ->type_name("")
      ->required();
  add_target_options(command, line.judging);
  command.callback(
      [&line, path] { line.status = export_command(line.program, line.judging, *path); });
}

void add_targets(CLI::App& app, CommandLine& line) {
  CLI::App& command = *app.add_subcommand(
      "targets", "List the targets, their variants, and why any is unavailable");
  command.footer("With --target, it shows what that one declares.");
  add_target_options(command, line.judging);
  command.callback([&] { line.status = targets_command(line.program, line.judging); });
}

void refuse_unknown_command(CLI::App& app, const std::vector<std::string>& words) {
  if (words.size() < 2 || words[1].starts_with('-')) return;
  std::vector<std::string_view> names;
  for (const CLI::App* command : app.get_subcommands(std::function<bool(CLI::App*)>())) {
    if (command->get_name() == words[1]) return;
    if (!command->get_group().empty()) names.push_back(command->get_name());
  }
  throw BadInput("unknown command '" + words[1] + "'; " + suggest(words[1], names));
}

void refuse_unknown_option(const CLI::App& command) {
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) {
    if (option->nonpositional()) names.push_back(option->get_name());
  }
  for (const std::string& word : command.remaining()) {
    const std::string name = word.substr(0, word.find('='));
    if (!name.starts_with("--") || name == "--") continue;
    const std::vector<std::string_view> known(names.begin(), names.end());
    throw BadInput(fmt::format("unknown option '{}'; {}", name, suggest(name, known)));
  }
}

int parse_and_run(int argc, char** argv, const TargetTable& targets) {
  CommandLine line{{targets, {argv, argv + argc}}};
  const std::vector<std::string>& words = line.program.words;
  if (argc == 4 && words[1] == kWorkerCommand) {
    return serve([&] { return create_target(targets, words[3], words[2] == "oracle"); });
  }

  CLI::App app("Differential fuzzing and conformance tests for tensor operators.", "opjury");
  app.set_version_flag("--version", "opjury " + build_name());
  app.require_subcommand(0, 1)->footer(
      std::string("`opjury COMMAND --help` gives a command's options.\n") + kFooter);
  for (const auto add : {add_fuzz, add_replay, add_conform, add_infer, add_bench, add_import,
                         add_report, add_accept, add_export, add_targets, add_check_command})
    add(app, line);
  refuse_unknown_command(app, words);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    for (const CLI::App* command : app.get_subcommands()) refuse_unknown_option(*command);
    throw BadInput(std::string(error.what()) + "; --help lists the options");
  }
  if (app.get_subcommands().empty()) std::fputs(app.help().c_str(), stderr);
  return line.status;
}

}  // namespace

int run_program(int argc, char** argv, const TargetTable& targets) {
  // A write past the limit on file sizes then fails, as one to a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return parse_and_run(argc, argv, targets);
  } catch (const std::exception& error) {
    print_message(error.what());
    return kCouldNotRun;
  }
}

}  // namespace opjury::harness
