// What `opjury.check` runs. The Python package gives it the check on standard input, and a socket
// on which it starts workers for the kernel and the reference. With --operator the kernel is a
// target of built-in operators, and there is neither a check nor a reference.

#include <nlohmann/json.hpp>

#include "harness/frontends/cli/aiming.h"
#include "harness/frontends/cli/closing.h"
#include "harness/frontends/cli/command_line.h"
#include "harness/frontends/cli/generated.h"
#include "harness/frontends/cli/pace.h"
#include "harness/frontends/cli/resume.h"
#include "harness/frontends/cli/session.h"
#include "harness/operators/calls.h"
#include "harness/problem/fill.h"
#include "harness/sources/files/check_json.h"
#include "harness/sources/generate/check_cases.h"
#include "harness/sources/generate/releases.h"
#include "harness/support/build_name.h"
#include "harness/support/posix.h"
#include "harness/support/version.h"
#include "harness/targets/worker/hosted_reference.h"
#include "ops/text.h"
#include "reports/json_file.h"

namespace opjury::harness {
namespace {

constexpr uint64_t kUsualSeed = 1;
constexpr int64_t kUsualOperatorCases = 800;
constexpr Seconds kRecordingTimeout{120};
constexpr int64_t kDrawsWhenCompiling = 64;

struct CheckArguments {
  FuzzArguments fuzz;
  std::optional<int64_t> draws;
  bool only_saved = false;
  bool is_of_operator = false;
};

Check& register_check(const JudgingArguments& judging) {
  const Json json = reports::read_json_file("/dev/stdin");
  const Field root(json);
  CheckDefinition definition = read_definition(root.at("name").text(), root.at("check"));
  CheckSearch search = read_search(root.at("search"), definition);
  return *add_check(std::make_shared<Check>(
                        std::move(definition), std::move(search),
                        make_hosted_reference(judging.host.value(),
                                              {kRecordingTimeout, judging.memory_limit}),
                        input_values))
              .check;
}

// Whether a first call on new shapes keeps taking far longer than a second. The very first call may
// do so in any kernel.
bool compiles_for_each_shape(const CheckCases& cases, Worker& worker) {
  constexpr Seconds kLeastCompilation{0.1};
  constexpr int kShapes = 5;
  int slow = 0;
  for (int index = 0; index < kShapes && slow < 2; ++index) {
    Case test = cases.at(kUsualSeed, index);
    test.history.clear();
    const Problem problem(test);
    worker.take_longest_wait();
    if (judge(worker, problem).failure) return slow > 0;
    const Seconds first = worker.take_longest_wait();
    if (index == 0 || first < kLeastCompilation) continue;
    judge(worker, problem);
    if (first > 10 * worker.take_longest_wait()) ++slow;
  }
  return slow > 1;
}

int check_command(const Program& program, const JudgingArguments& judging,
                  const CheckArguments& arguments) {
  keep_freed_memory();
  Check& check = register_check(judging);
  const CheckCases cases(check);
  Session session(program, judging);
  const FuzzArguments& fuzz = arguments.fuzz;
  const reports::Shard& shard = fuzz.shard;
  Worker& kernel = session.workers().at(0);
  const std::optional<Pace> pace = check.definition.is_interpreted && !arguments.only_saved
                                       ? Pace::of_kernel(cases, kernel)
                                       : std::nullopt;
  const bool compiles =
      !arguments.draws && !arguments.only_saved && !pace && compiles_for_each_shape(cases, kernel);
  const int64_t draws = arguments.draws.value_or(compiles ? kDrawsWhenCompiling : 1);
  reports::Request& request = session.report().request.value();
  request.shard = shard;
  request.options["--draws-per-shape"] = {std::to_string(draws)};
  Campaign campaign = session.campaign();
  // Each job would compile again.
  if (draws > 1) campaign.jobs = 1;
  campaign.times_start_up = false;
  if (fuzz.time) campaign.time = Seconds(*fuzz.time);
  const int64_t usual_count = cases.usual_count() / (pace ? 4 : draws > 1 ? 2 : 1);
  if (fuzz.cases || !fuzz.time) campaign.count = shard.part_of(fuzz.cases.value_or(usual_count));
  if (arguments.only_saved) campaign.count = 0;
  const uint64_t seed = fuzz.generator.seed.value_or(kUsualSeed);
  campaign.entry_at = [&](int64_t number) {
    // A shard takes whole runs of one call.
    const int64_t place = shard.index - 1 + number / draws * shard.count;
    const int64_t call = pace ? pace->call_for(seed, place) : place;
    const int64_t index = call * draws + number % draws;
    return SourcedCase{.test = cases.at(seed, index, draws), .seed = seed, .index = index};
  };
  reports::GeneratorRun& run =
      session.report().generator.emplace(reports::GeneratorRun{generator_versions().back(),
                                                               seed,
                                                               {check.definition.name},
                                                               {},
                                                               {},
                                                               {},
                                                               false,
                                                               false,
                                                               false,
                                                               false});
  for (DType dtype : check.search.dtypes) run.dtypes.emplace_back(name_of(dtype));
  // The reference may have changed since a case was saved, and so may what the check allows.
  session.adapt_saved_case = [&](Case& test) {
    test.expect.reset();
    return test.op == check.definition.name && Problem(test).reference;
  };
  session.judge(campaign);
  const std::vector<std::string> vague = check.vague_outputs();
  if (!vague.empty() &&
      std::ranges::none_of(session.report().findings, &reports::Finding::fails_the_run)) {
    session.report().errors.push_back(
        fmt::format("in every case, the bounds on {} were so wide that zeros would have passed; "
                    "the reference may "
                    "cancel, overflow, or take a path on a value that rounding leaves open",
                    join(vague, " and ")));
  }
  return session.finish();
}

int check_operator(const Program& program, const JudgingArguments& judging, FuzzArguments fuzz) {
  Session session(program, judging);
  const reports::Shard& shard = session.report().request.value().shard = fuzz.shard;
  Campaign campaign = session.campaign();
  campaign.times_start_up = false;
  if (fuzz.time) campaign.time = Seconds(*fuzz.time);
  if (fuzz.cases || !fuzz.time)
    campaign.count = shard.part_of(fuzz.cases.value_or(kUsualOperatorCases));
  fuzz.generator.seed = fuzz.generator.seed.value_or(kUsualSeed);
  const reports::GeneratorRun& run = session.report().generator.emplace(
      plan_generation(fuzz.generator, covered_scope(fuzz.generator, session)));
  campaign.entry_at = [shard, seed = run.seed, cases = cases_of(run), scope = scope_of(run),
                       kernel = session.workers().at(0).info()](int64_t number) {
    const int64_t index = shard.index - 1 + number * shard.count;
    AimedCase aimed = aimed_case(cases, scope, kernel, seed, index);
    return SourcedCase{.test = std::move(aimed.test), .seed = aimed.seed, .index = index};
  };
  session.judge(campaign);
  return session.finish();
}

// A check that could not run has a report too, so that the merged one of a test run is not green.
int report_refusal(const Program& program, const JudgingArguments& judging, const BadInput& error) {
  const reports::Report report{.command = shell_line(program.words),
                               .version = build_name(),
                               .compiler = kCompiler,
                               .hardware = this_hardware(),
                               .complete = true,
                               .errors = {error.what()}};
  std::optional<reports::Folder> folder;
  open_folder(folder, judging.out, false);
  if (folder) save_report(report, *folder);
  return print_report(report, folder, judging.format, "");
}

}  // namespace

void add_check_command(CLI::App& app, CommandLine& line) {
  CLI::App& command = *app.add_subcommand("check")->group("");
  const auto arguments = std::make_shared<CheckArguments>();
  add_run_options(command, arguments->fuzz, line.judging);
  // With both, whichever comes first ends the run.
  command.get_option("--cases")->remove_excludes(command.get_option("--time"));
  command.get_option("--time")->remove_excludes(command.get_option("--cases"));
  add_parsed(command, "--draws-per-shape", "N", arguments->draws, count_between(1, INT32_MAX), "");
  command.add_flag("--only-saved", arguments->only_saved);
  command.add_flag("--operator", arguments->is_of_operator);
  command.add_option("--host", line.judging.host)->required();
  add_judging_options(command, line.judging, "");
  command.callback([&line, &command, arguments] {
    settle_request(command, line.judging);
    try {
      line.status = arguments->is_of_operator
                        ? check_operator(line.program, line.judging, arguments->fuzz)
                        : check_command(line.program, line.judging, *arguments);
    } catch (const BadInput& error) {
      line.status = report_refusal(line.program, line.judging, error);
    }
  });
}

}  // namespace opjury::harness
