#include "harness/frontends/cli/generated.h"

#include <fmt/core.h>

#include <map>
#include <random>

#include "harness/case/fill_bits.h"
#include "harness/frontends/cli/command_line.h"
#include "harness/operators/calls.h"
#include "harness/sources/files/case_files.h"
#include "harness/sources/files/case_json.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

void refuse_invalid_centre(const SavedCase& entry) {
  try {
    outputs_of(entry.test.call());
  } catch (const InvalidCall& error) {
    throw BadInput(fmt::format("{}: the call breaks the rule that {}", entry.place, error.what()));
  }
}

// Planning a run and judging it both need them, and a pipe can be read only once.
const std::vector<Case>& cases_around(const std::vector<std::string>& paths) {
  static std::map<std::vector<std::string>, std::vector<Case>> loaded;
  if (loaded.contains(paths)) return loaded.at(paths);
  // A centre may be of any size, since its neighbours are cut down.
  SavedCases saved = load_cases(paths, kAnySize);
  if (!saved.errors.empty()) throw BadInput(join(saved.errors, "\n"));
  std::vector<Case> centres;
  for (SavedCase& entry : saved.cases) {
    if (!entry.test.expect && !entry.test.infer_only) refuse_invalid_centre(entry);
    entry.test.source = "around " + entry.place;
    centres.push_back(std::move(entry.test));
  }
  return loaded[paths] = std::move(centres);
}

// Of the calls alone, so that a file may be moved or set out anew.
std::string hash_of_centres(const std::vector<Case>& centres) {
  uint64_t hash = 0;
  for (Case centre : centres) {
    centre.name = centre.source = "";
    for (unsigned char byte : case_text(centre)) hash = fill_bits(hash, byte, 0);
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace

std::vector<CLI::Option*> add_generator_options(CLI::App& command, GeneratorArguments& arguments) {
  std::vector<CLI::Option*> options = add_filter_options(command, arguments);
  CLI::Option* around =
      command
          .add_option("--around", arguments.around,
                      "Explore the neighbours of these saved or imported cases; repeatable")
          ->type_name("PATH")
          ->allow_extra_args(false);
  CLI::Option* huge =
      command.add_flag("--huge", arguments.huge, "Take the tier whose offsets pass 2^31");
  const auto parse_version = [](const std::string& option, const std::string& text) {
    const auto version = static_cast<int>(parse_count(option, text, 0, INT32_MAX));
    check_generator_version(version);
    return version;
  };
  CLI::Option* version =
      add_parsed(command, "--generator", "N", arguments.version, parse_version,
                 fmt::format("The generator's version (default: {} to fuzz, and each to replay)",
                             generator_versions().back()));
  options.insert(options.end(), {around, huge->excludes(around), version});
  return options;
}

Scope covered_scope(const GeneratorArguments& arguments, Session& session) {
  const Scope named = scope_named({arguments.ops, arguments.dtypes});
  Scope scope = session.workers().scope();
  std::set<std::string> around_ops;
  if (!arguments.around.empty()) {
    for (const Case& centre : cases_around(arguments.around)) around_ops.insert(centre.op);
  }
  const bool heeds_ready_made =
      arguments.version.value_or(kFirstWithWiderTargets) >= kFirstWithWiderTargets;
  auto [ops, dtypes, ranks, layouts] = names_in(scope);
  std::erase_if(ops, [&](const std::string& op) {
    return !(around_ops.contains(op) ? named.has_op(op)
                                     : session.includes(named, op, heeds_ready_made));
  });
  std::erase_if(
      dtypes, [&](const std::string& dtype) { return !named.dtypes.contains(dtype_named(dtype)); });
  if (ops.empty()) throw BadInput("no target has any of these operators");
  if (dtypes.empty()) throw BadInput("no target takes any of these dtypes");
  const Scope kept = scope_named({ops, dtypes});
  scope.ops = kept.ops;
  scope.dtypes = kept.dtypes;
  scope.invalid_calls &= !arguments.valid_only;
  return scope;
}

reports::GeneratorRun plan_generation(const GeneratorArguments& arguments, const Scope& scope) {
  const auto [ops, dtypes, ranks, layouts] = names_in(scope);
  const uint64_t seed = arguments.seed ? *arguments.seed : std::random_device()();
  return {arguments.version.value_or(generator_versions().back()),
          seed,
          ops,
          dtypes,
          ranks,
          layouts,
          scope.invalid_calls,
          scope.shape_only_calls,
          scope.unknown_sizes,
          scope.out_buffers,
          arguments.huge,
          arguments.around,
          arguments.around.empty() ? "" : hash_of_centres(cases_around(arguments.around))};
}

Scope scope_of(const reports::GeneratorRun& run) {
  Scope scope = scope_named({run.ops, run.dtypes, run.ranks, run.layouts});
  scope.invalid_calls = run.invalid_calls;
  scope.shape_only_calls = run.shape_only_calls;
  scope.unknown_sizes = run.unknown_sizes;
  scope.out_buffers = run.out_buffers;
  return scope;
}

SeededCases cases_of(const reports::GeneratorRun& run) {
  // A later generator may have operators that this program lacks.
  check_generator_version(run.version);
  Population population{scope_of(run), run.huge ? Tier::huge : Tier::usual};
  if (!run.around.empty()) {
    population.centres = cases_around(run.around);
    if (hash_of_centres(population.centres) != run.around_hash) {
      throw BadInput(fmt::format(
          "the cases in {} have changed since the run; replay the report itself, whose findings "
          "hold their whole cases",
          join(run.around, ", ")));
    }
  }
  return released_generator(run.version, population);
}

}  // namespace opjury::harness
