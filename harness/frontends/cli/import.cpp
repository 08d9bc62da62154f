#include "harness/sources/import/import.h"

#include <fmt/core.h>

#include <cstring>

#include "harness/case/names.h"
#include "harness/frontends/cli/command_line.h"
#include "harness/frontends/cli/session.h"
#include "harness/sources/import/batch_settings.h"

namespace opjury::harness {
namespace {

struct ImportArguments {
  std::vector<std::string> paths;
  ImportOptions options;
  Limits limits;
};

int import_command(const ImportArguments& arguments) {
  CaseCollector collector(arguments.limits,
                          [](const std::string& line) { fmt::print("{}\n", line); });
  for (const std::string& path : arguments.paths) import_file(path, arguments.options, collector);
  if (std::fflush(stdout) != 0) collector.fail("standard output", std::strerror(errno));
  for (const std::string& message : collector.messages()) print_message(message);
  return collector.is_sound() ? kNothingDiverged : kCouldNotRun;
}

std::string parse_driver(const std::string&, const std::string& name) {
  return std::string(benchdnn_drivers()[position_of("driver", name, benchdnn_drivers())]);
}

}  // namespace

void add_import(CLI::App& app, CommandLine& line) {
  CLI::App& command = *app.add_subcommand(
      "import", "Print the cases in an ONNX model, a benchdnn batch file or a oneDNN verbose log");
  command.footer(
      "Cases go to standard output, one a line, and a count of what was skipped to standard "
      "error.\n"
      "Exit status: 2 where a file is broken, or a model loses many calls to unknown shapes.\n\n"
      "Examples:\n  opjury import resnet.onnx --dim batch=8 > resnet.jsonl\n"
      "  opjury fuzz --around resnet.jsonl");
  const auto arguments = std::make_shared<ImportArguments>();
  ImportOptions& options = arguments->options;
  command.add_option("FILE", arguments->paths, "One or more; their content tells their kind")
      ->type_name("")
      ->required();
  command
      .add_option(
          "--dim", options.dims,
          "A model's symbolic or run-time size; without NAME, all others (default: 1); repeatable")
      ->type_name("[NAME=]N")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      .add_option("--shape", options.shapes,
                  "The shape of a model's input or other tensor: image=1x3x224x224; repeatable")
      ->type_name("TENSOR=SHAPE")
      ->allow_extra_args(false);
  command
      .add_option("--value", options.values,
                  "The elements of a model's small input: sr=16000 or size=64,48; repeatable")
      ->type_name("INPUT=N,...")
      ->allow_extra_args(false);
  add_parsed(command, "--driver", "NAME", options.driver, parse_driver,
             "A batch file's driver, such as deconv (default: told from its problems and name)");
  add_parsed(command, "--mb", "N", options.batch, count_between(1, INT32_MAX),
             "Override the batch size in a batch file or log");
  for (CLI::Option* option : add_limit_options(command, arguments->limits)) option->group("Limits");
  command.callback([&line, arguments] { line.status = import_command(*arguments); });
}

}  // namespace opjury::harness
