#include "harness/cli/cli.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "harness/cli/quantities.h"
#include "harness/cli/session.h"
#include "harness/version.h"
#include "harness/worker/serve.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

constexpr const char* kFooter =
    "Exit status: 0 nothing diverged, 1 something did, 2 the command could not do its job.";

// Adds an option whose text `parse(option, text)` turns into `value`.
template <class T, class Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& name, const char* type, T& value,
                        Parse parse, const std::string& help) {
  const auto assign = [&value, name, parse](const std::string& text) { value = parse(name, text); };
  return command.add_option_function<std::string>(name, assign, help)->type_name(type);
}

auto count_between(uint64_t least, uint64_t most) {
  return [=](const std::string& option, const std::string& text) {
    return parse_count(option, text, least, most);
  };
}

CLI::Option* add_names(CLI::App& command, const char* name, std::vector<std::string>& names,
                       const char* help) {
  return command.add_option(name, names, help)
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
}

std::vector<CLI::Option*> add_target_options(CLI::App& command, JudgingArguments& arguments) {
  return {
      command
          .add_option("--target", arguments.targets,
                      "A name from `opjury targets`, a shared library or a .py file; repeatable")
          ->type_name("T")
          ->allow_extra_args(false),
      command
          .add_option("--python", arguments.python,
                      "The interpreter for Python targets (default: python3)")
          ->type_name("PATH")};
}

void add_judging_options(CLI::App& command, JudgingArguments& arguments,
                         const std::string& default_out) {
  constexpr uint64_t kMostJobs = 1024;
  const auto group = [](CLI::Option* option) { return option->group("Judging"); };
  for (CLI::Option* option : add_target_options(command, arguments)) group(option);
  group(command.add_option("--oracle", arguments.oracle,
                           "The second oracle: onednn (default), or naive for none"))
      ->type_name("NAME");
  group(add_parsed(command, "--jobs", "N", arguments.jobs, count_between(1, kMostJobs),
                   "Cases at a time (default: one for each core)"));
  group(add_parsed(command, "--timeout", "TIME", arguments.timeout, parse_seconds,
                   "How long a target may take on a case (default: 10s)"));
  group(add_parsed(command, "--memory-limit", "SIZE", arguments.memory_limit, parse_bytes,
                   "How much memory a target may take (default: 4G)"));
  group(command.add_flag("--fail-fast", arguments.fail_fast,
                         "Stop after shrinking the first finding"));
  group(command.add_flag("--show-output", arguments.show_output,
                         "Pass what targets print on to standard error"));
  group(command.add_option("--out", arguments.out,
                           "Where report.json and findings/ go (default: " +
                               (default_out.empty() ? "no files" : default_out) + ")"))
      ->type_name("DIR");
  command.preparse_callback([&arguments, default_out](size_t) { arguments.out = default_out; });
}

std::vector<CLI::Option*> add_filter_options(CLI::App& command, GeneratorArguments& arguments) {
  return {add_names(command, "--op", arguments.ops, "Only these operators, such as conv,max_pool"),
          add_names(command, "--dtype", arguments.dtypes,
                    "Only these dtypes of the first input, such as f32,bf16")};
}

CLI::App& add_command(CLI::App& app, const char* name, const char* help,
                      const std::string& examples) {
  return *app.add_subcommand(name, help)->footer(examples + "\n\n" + kFooter);
}

// Everything that the command line can set, and the status of the command that ran.
struct CommandLine {
  Program program;
  JudgingArguments judging{};
  FuzzArguments fuzz{};
  std::pair<int64_t, int64_t> shard{1, 1};
  ReplayArguments replay{};
  GeneratorArguments filter{};
  BenchArguments bench{};
  std::string path{};
  int status = kCouldNotRun;
};

void add_fuzz(CLI::App& app, CommandLine& line) {
  CLI::App& command =
      add_command(app, "fuzz", "Generate cases, judge the targets, and shrink what fails",
                  "Examples:\n  opjury fuzz --time 90s\n"
                  "  opjury fuzz --op conv,max_pool --dtype f32 --seed 7 --cases 100000");
  FuzzArguments& fuzz = line.fuzz;
  add_filter_options(command, fuzz.generator);
  add_parsed(command, "--seed", "N", fuzz.generator.seed, count_between(0, UINT64_MAX),
             "The run's seed (default: a new one)");
  CLI::Option* time = add_parsed(command, "--time", "TIME", fuzz.time, parse_seconds,
                                 "How long to generate cases (default: 60s)");
  add_parsed(command, "--cases", "N", fuzz.cases, count_between(1, INT64_MAX - 1),
             "How many cases to generate")
      ->excludes(time);
  add_parsed(command, "--shard", "I/N", line.shard, parse_shard,
             "Take part I of N of the run, counting from 1");
  add_judging_options(command, line.judging, "opjury-out");
  command.callback([&] {
    std::tie(line.fuzz.shard, line.fuzz.shards) = line.shard;
    line.status = fuzz_command(line.program, line.judging, line.fuzz);
  });
}

void add_replay(CLI::App& app, CommandLine& line) {
  CLI::App& command = add_command(app, "replay", "Judge saved cases, or one case of a fuzz run",
                                  "Examples:\n  opjury replay opjury-out/findings/5c1f09ab.json\n"
                                  "  opjury replay --seed 7 --index 1204 --op conv\n"
                                  "  opjury replay --report opjury-out/report.json --index 1204");
  ReplayArguments& replay = line.replay;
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
  CLI::Option* report = command.add_option("--report", replay.report,
                                           "Take the seed and options from the run's report");
  report->type_name("FILE")->excludes(paths);
  for (CLI::Option* option : add_filter_options(command, replay.generator))
    option->excludes(paths)->excludes(report);
  add_judging_options(command, line.judging, "");
  command.callback([&] { line.status = replay_command(line.program, line.judging, line.replay); });
}

void add_conform(CLI::App& app, CommandLine& line) {
  CLI::App& command =
      add_command(app, "conform", "Judge the fixed conformance suite, and print its matrix",
                  "Example:\n  opjury conform --target onednn --out conformance");
  add_filter_options(command, line.filter);
  add_judging_options(command, line.judging, "opjury-out/conform");
  command.callback([&] { line.status = conform_command(line.program, line.judging, line.filter); });
}

void add_infer(CLI::App& app, CommandLine& line) {
  CLI::App& command =
      *app.add_subcommand("infer", "Print a case's output dtypes, shapes and strides as JSON");
  command.footer("Exit status: 2 for an invalid call, unless the case expects the error.");
  command.add_option("CASE", line.path, "A case; a file of several gives a line for each")
      ->type_name("")
      ->required();
  command.callback([&] { line.status = infer_command(line.path); });
}

void add_bench(CLI::App& app, CommandLine& line) {
  constexpr uint64_t kMostThreads = 1024;
  CLI::App& command =
      add_command(app, "bench", "Check targets on saved cases, then time them side by side",
                  "Without --target it times cpu against onednn. Cases are timed one at a time.\n\n"
                  "Example:\n  opjury bench corpus/bench/layers-cpu.jsonl --threads 1");
  BenchArguments& bench = line.bench;
  command.add_option("PATH", bench.paths, "A .json or .jsonl file, or a folder")
      ->type_name("")
      ->required();
  add_parsed(command, "--threads", "N", bench.threads, count_between(1, kMostThreads),
             "Threads for each target (default: --jobs, or one for each core)");
  add_parsed(command, "--time", "TIME", bench.time, parse_seconds,
             "How long to time each case (default: 0.5s)");
  add_judging_options(command, line.judging, "");
  command.callback([&] {
    if (line.bench.threads == 0) line.bench.threads = line.judging.jobs;
    line.status = bench_command(line.program, line.judging, line.bench);
  });
}

void add_export(CLI::App& app, CommandLine& line) {
  CLI::App& command =
      *app.add_subcommand("export", "Print a finding as a program that needs no opjury");
  command.footer(
      "It is a Python script for torch, onnxruntime and onnx-reference, and C++ for onednn.\n"
      "--target exports the case for another target than the finding's.\n\n"
      "Example:\n  opjury export opjury-out/findings/5c1f09ab.json > reproduce.py");
  command.add_option("FINDING", line.path, "A finding, or with --target any one case")
      ->type_name("")
      ->required();
  add_target_options(command, line.judging);
  command.callback([&] { line.status = export_command(line.program, line.judging, line.path); });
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
  for (const CLI::App* command : app.get_subcommands(std::function<bool(CLI::App*)>()))
    names.push_back(command->get_name());
  if (std::ranges::count(names, words[1]) == 0)
    throw BadInput("unknown command '" + words[1] + "'; " + suggest(words[1], names));
}

int parse_and_run(int argc, char** argv, const TargetTable& targets) {
  CommandLine line{{targets, {argv, argv + argc}}};
  const std::vector<std::string>& words = line.program.words;
  if (argc == 4 && words[1] == kWorkerCommand) {
    return serve([&] { return create_target(targets, words[3], words[2] == "oracle"); });
  }

  CLI::App app("Differential fuzzing and conformance tests for tensor operators.", "opjury");
  app.set_version_flag("--version", std::string("opjury ") + kVersion);
  app.require_subcommand(0, 1)->footer(
      std::string("`opjury COMMAND --help` gives a command's options.\n") + kFooter);
  for (const auto add :
       {add_fuzz, add_replay, add_conform, add_infer, add_bench, add_export, add_targets})
    add(app, line);
  refuse_unknown_command(app, words);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw BadInput(std::string(error.what()) + "; --help lists the options");
  }
  if (app.get_subcommands().empty()) std::fputs(app.help().c_str(), stderr);
  return line.status;
}

}  // namespace

int run_program(int argc, char** argv, const TargetTable& targets) {
  try {
    return parse_and_run(argc, argv, targets);
  } catch (const std::exception& error) {
    print_message(error.what());
    return kCouldNotRun;
  }
}

}  // namespace opjury::harness
