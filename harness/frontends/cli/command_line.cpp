#include "harness/frontends/cli/command_line.h"

#include "harness/case/names.h"

namespace opjury::harness {

namespace {

CLI::Option* add_names(CLI::App& command, const char* name, std::vector<std::string>& names,
                       const char* help) {
  return command.add_option(name, names, help)
      ->type_name("A,B")
      ->delimiter(',')
      ->transform([](std::string text) {
        std::erase(text, ' ');
        return text;
      })
      ->allow_extra_args(false);
}

}  // namespace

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

std::vector<CLI::Option*> add_reporting_options(CLI::App& command, JudgingArguments& arguments) {
  const auto parse_format = [](const std::string& option, const std::string& text) {
    return static_cast<Format>(position_of(option, text, kFormatNames));
  };
  return {command
              .add_option(
                  "--known", arguments.known,
                  "Failures that do not fail the run: a file from `opjury accept`, a .jsonl file "
                  "or folder of cases, or `shipped` for those that opjury lists; repeatable")
              ->type_name("FILE")
              ->allow_extra_args(false),
          add_parsed(command, "--min-judged", "SHARE", arguments.min_judged, parse_share,
                     "Fail unless each target is judged on this share of the cases, such as 90%"),
          add_parsed(command, "--format", "NAME", arguments.format, parse_format,
                     "What to print: text (default), json, junit, markdown or html")};
}

void add_judging_options(CLI::App& command, JudgingArguments& arguments,
                         const std::string& default_out) {
  constexpr uint64_t kMostJobs = 1024;
  const auto group = [](CLI::Option* option) { return option->group("Judging"); };
  for (CLI::Option* option : add_target_options(command, arguments)) group(option);
  group(command.add_option("--oracle", arguments.oracle,
                           "The second oracle: onednn (default), cudnn, or naive for none"))
      ->type_name("NAME");
  group(add_parsed(command, "--jobs", "N", arguments.jobs, count_between(1, kMostJobs),
                   "Cases at a time (default: one for each core)"));
  group(add_parsed(command, "--timeout", "TIME", arguments.timeout, parse_seconds,
                   "How long a target may take on a case (default: 10s)"));
  group(add_parsed(command, "--memory-limit", "SIZE", arguments.memory_limit, parse_bytes,
                   "How much memory a target may take (default: 4G)"));
  group(command.add_flag("--fail-fast", arguments.fail_fast,
                         "Stop after shrinking the first new finding"));
  group(command.add_flag("--show-output", arguments.show_output,
                         "Pass what targets print on to standard error"));
  group(command.add_option("--out", arguments.out,
                           "Where the report and findings/ go (default: " +
                               (default_out.empty() ? "no files" : default_out) + ")"))
      ->type_name("DIR");
  for (CLI::Option* option : add_reporting_options(command, arguments)) group(option);
  for (CLI::Option* option : add_limit_options(command, arguments.limits)) option->group("Limits");
  command.preparse_callback([&arguments, default_out](size_t) { arguments.out = default_out; });
}

void add_run_options(CLI::App& command, FuzzArguments& fuzz, JudgingArguments& judging) {
  add_parsed(command, "--seed", "N", fuzz.generator.seed, count_between(0, UINT64_MAX),
             "The run's seed (default: a new one)");
  CLI::Option* time = add_parsed(command, "--time", "TIME", fuzz.time, parse_seconds,
                                 "How long to generate cases (default: 60s)");
  add_parsed(command, "--cases", "N", fuzz.cases, count_between(1, INT64_MAX - 1),
             "How many cases to generate")
      ->excludes(time);
  add_parsed(command, "--shard", "I/N", fuzz.shard, parse_shard,
             "Take part I of N of the run, counting from 1");
  command
      .add_option("--corpus", judging.corpus,
                  "A folder of failures: they are replayed first, and new ones are added")
      ->type_name("DIR");
}

std::vector<CLI::Option*> add_filter_options(CLI::App& command, GeneratorArguments& arguments) {
  return {add_names(command, "--op", arguments.ops, "Only these operators, such as conv,max_pool"),
          add_names(command, "--dtype", arguments.dtypes,
                    "Only these dtypes of the first input, such as f32,bf16"),
          command.add_flag("--valid-only", arguments.valid_only,
                           "Leave out invalid calls, and so missing validation")};
}

CLI::App& add_command(CLI::App& app, const char* name, const char* help,
                      const std::string& examples) {
  return *app.add_subcommand(name, help)->footer(examples + "\n\n" + kFooter);
}

std::vector<CLI::Option*> add_limit_options(CLI::App& command, Limits& limits) {
  const auto count = count_between(1, INT64_MAX);
  return {add_parsed(command, kElementsFlag, "N", limits.elements, count,
                     "The most elements in a saved case's tensors (default: 2^28, about 2.7e8)"),
          add_parsed(command, kWorkFlag, "N", limits.work, count,
                     "The most multiplications in a saved case (default: 2^36, about 6.9e10)"),
          add_parsed(command, kBufferBytesFlag, "SIZE", limits.buffer_bytes, parse_bytes,
                     "The most memory in a saved case's buffers (default: 8G)"),
          add_parsed(command, kFileBytesFlag, "SIZE", limits.file_bytes, parse_bytes,
                     "The largest text file to read (default: 1G)")};
}

}  // namespace opjury::harness
