#pragma once

// The options that commands share.

#include <CLI/App.hpp>

#include "harness/frontends/cli/commands.h"
#include "harness/frontends/cli/quantities.h"

namespace opjury::harness {

inline constexpr const char* kFooter =
    "Exit status: 0 nothing new diverged, 1 something did, 2 the command could not do its job.";

// What the commands' options share, and the status of the command that ran.
struct CommandLine {
  Program program;
  JudgingArguments judging{};
  int status = kCouldNotRun;
};

// Adds an option whose text `parse(option, text)` turns into `value`.
template <class T, class Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& name, const char* type, T& value,
                        Parse parse, const std::string& help) {
  const auto assign = [&value, name, parse](const std::string& text) { value = parse(name, text); };
  return command.add_option_function<std::string>(name, assign, help)->type_name(type);
}

inline auto count_between(uint64_t least, uint64_t most) {
  return [=](const std::string& option, const std::string& text) {
    return parse_count(option, text, least, most);
  };
}

CLI::App& add_command(CLI::App& app, const char* name, const char* help,
                      const std::string& examples);

std::vector<CLI::Option*> add_target_options(CLI::App& command, JudgingArguments& arguments);
void add_judging_options(CLI::App& command, JudgingArguments& arguments,
                         const std::string& default_out);
// --known and --format.
std::vector<CLI::Option*> add_reporting_options(CLI::App& command, JudgingArguments& arguments);
std::vector<CLI::Option*> add_limit_options(CLI::App& command, Limits& limits);
// --op and --dtype.
std::vector<CLI::Option*> add_filter_options(CLI::App& command, GeneratorArguments& arguments);
// Those, and all else but the seed that generated cases depend on.
std::vector<CLI::Option*> add_generator_options(CLI::App& command, GeneratorArguments& arguments);

// --seed, --time, --cases, --shard and --corpus.
void add_run_options(CLI::App& command, FuzzArguments& fuzz, JudgingArguments& judging);

// The commands that have a file of their own.
void add_accept(CLI::App& app, CommandLine& line);
void add_bench(CLI::App& app, CommandLine& line);
void add_check_command(CLI::App& app, CommandLine& line);
void add_import(CLI::App& app, CommandLine& line);
void add_report(CLI::App& app, CommandLine& line);

}  // namespace opjury::harness
