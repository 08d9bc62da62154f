#include "harness/cli/commands.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/case/case_files.h"
#include "harness/case/case_json.h"
#include "harness/cli/generated.h"
#include "harness/cli/saved.h"
#include "harness/data_folder.h"
#include "ops/run.h"
#include "ops/text.h"
#include "reports/terminal.h"

namespace opjury::harness {
namespace {

constexpr Seconds kDefaultFuzzTime{60};
// Goes up whenever the cases in corpus/conformance change.
constexpr int kSuiteVersion = 1;

void judge_saved(SavedCases saved, Session& session, bool keeps_matrix) {
  const std::vector<Entry> entries = entries_of(std::move(saved), session);
  Campaign campaign = session.campaign();
  campaign.count = std::ssize(entries);
  campaign.entry_at = [&](int64_t number) { return entries[number]; };
  campaign.keeps_matrix = keeps_matrix;
  run_campaign(campaign, session.jury(), session.report(), session.publishing(campaign.count));
}

reports::GeneratorRun recorded_run(const ReplayArguments& arguments) {
  reports::GeneratorRun run = load_generator_run(arguments.report);
  if (run.version != kGeneratorVersion) {
    throw BadInput(fmt::format(
        "{}: the run used generator version {}, and this is version {}; replay the report "
        "itself, whose findings hold their whole cases",
        arguments.report, run.version, kGeneratorVersion));
  }
  run.seed = arguments.generator.seed.value_or(run.seed);
  return run;
}

void print_declarations(const TargetInfo& info) {
  const auto print_line = [](const char* label, const std::string& text) {
    if (!text.empty()) fmt::print("  {:<14}{}\n", label, reports::printable(text));
  };
  const ScopeNames names = names_in(info.scope);
  print_line("version:", info.version);
  print_line("variants:", join(info.variants, ", "));
  print_line("operators:", names.ops.size() == profiles().size() ? "all" : join(names.ops, ", "));
  print_line("dtypes:",
             names.dtypes.size() == kAllDTypes.size() ? "all" : join(names.dtypes, ", "));
  if (!names.ranks.empty()) print_line("ranks:", list_text(names.ranks));
  if (!info.scope.layouts.contains(Layout::strided))
    print_line("layouts:", join(names.layouts, ", "));
  if (info.precision != Precision::strict)
    print_line("precision:", std::string(kPrecisionNames.at(static_cast<size_t>(info.precision))));
}

}  // namespace

int fuzz_command(const Program& program, const JudgingArguments& judging,
                 const FuzzArguments& arguments) {
  if (arguments.shards > 1 && !arguments.generator.seed)
    throw BadInput("--shard needs --seed, the same for every shard");
  Session session(program, judging);
  Campaign campaign = session.campaign();
  if (arguments.cases) {
    campaign.count = *arguments.cases / arguments.shards +
                     (arguments.shard <= *arguments.cases % arguments.shards ? 1 : 0);
  } else {
    campaign.time = arguments.time ? Seconds(*arguments.time) : kDefaultFuzzTime;
  }
  return judge_generated(session, plan_generation(arguments.generator, session), campaign,
                         arguments.shard - 1, arguments.shards);
}

int replay_command(const Program& program, const JudgingArguments& judging,
                   const ReplayArguments& arguments) {
  if (!arguments.paths.empty()) {
    SavedCases saved = load_saved(arguments.paths, judging);
    if (refuse_if_empty(saved)) return kCouldNotRun;
    Session session(program, judging);
    judge_saved(std::move(saved), session, false);
    return session.finish();
  }
  if (!arguments.index || (!arguments.generator.seed && arguments.report.empty())) {
    throw BadInput("replay takes files or folders, or --index with --seed or --report");
  }
  Session session(program, judging);
  if (!arguments.report.empty()) session.generator_words = {"--report", arguments.report};
  const reports::GeneratorRun run = arguments.report.empty()
                                        ? plan_generation(arguments.generator, session)
                                        : recorded_run(arguments);
  Campaign campaign = session.campaign();
  campaign.count = 1;
  return judge_generated(session, run, campaign, *arguments.index, 1);
}

int conform_command(const Program& program, const JudgingArguments& judging,
                    const GeneratorArguments& filter) {
  const Scope named = scope_named({filter.ops, filter.dtypes});
  const std::filesystem::path corpus = data_folder() / "corpus";
  SavedCases saved = load_cases(std::vector{(corpus / "conformance").string()}, judging.limits);
  std::erase_if(saved.cases, [&](const SavedCase& entry) {
    return !named.dtypes.contains(entry.test.dtype()) || !named.has_op(entry.test.op);
  });
  if (refuse_if_empty(saved)) return kCouldNotRun;
  for (SavedCase& entry : saved.cases) entry.place.erase(0, corpus.string().size() + 1);
  Session session(program, judging);
  session.report().suite_version = kSuiteVersion;
  judge_saved(std::move(saved), session, true);
  return session.finish(fmt::format("conformance suite, version {}\n\n", kSuiteVersion) +
                        reports::matrix_table(session.report()));
}

int infer_command(const std::string& path) {
  const SavedCases saved = load_cases(std::vector{path});
  if (refuse_if_empty(saved)) return kCouldNotRun;
  int status = saved.errors.empty() ? kNothingDiverged : kCouldNotRun;
  for (const std::string& error : saved.errors) print_message(error);
  for (const auto& [test, place, finding] : saved.cases) {
    const bool is_alone = saved.cases.size() == 1;
    try {
      std::vector<TensorSpec> outputs =
          make_cpu_target()->infer(test.call(), test.out.value_or(std::vector<Dims>{}));
      fmt::print("{}", outputs_text(outputs, is_alone));
    } catch (const InvalidCall& error) {
      fmt::print("{}", rejection_text(error, is_alone));
      if (test.expect && test.expect->validity == Validity::invalid) continue;
      print_message(fmt::format("{}: the call breaks the rule that {}", place, error.what()));
      status = kCouldNotRun;
    }
  }
  return status;
}

int targets_command(const Program& program, const JudgingArguments& judging) {
  std::vector<std::pair<std::string, std::string>> listed;
  for (const TargetEntry& entry : program.targets) {
    listed.emplace_back(entry.name, entry.description + (entry.is_default ? " (the default)" : ""));
  }
  for (const ReadyMadeTarget& ready : ready_made_targets())
    listed.emplace_back(ready.name, ready.description);
  if (!judging.targets.empty()) listed.clear();
  for (const std::string& name : judging.targets) listed.emplace_back(name, "");

  for (const auto& [name, description] : listed) {
    fmt::print("{:<16}{}\n", reports::printable(name + " "), description);
    try {
      print_declarations(Worker(launch_for(program.targets, name, judging.python), {}).info());
    } catch (const BadInput& error) {
      if (!judging.targets.empty()) throw;
      // The last line of a traceback is its cause.
      const std::string_view reason = error.what();
      fmt::print("  unavailable:  {}\n", reports::printable(reason.substr(reason.rfind('\n') + 1)));
    }
  }
  return kNothingDiverged;
}

}  // namespace opjury::harness
