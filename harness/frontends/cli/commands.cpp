#include "harness/frontends/cli/commands.h"

#include <fmt/core.h>

#include "harness/frontends/cli/generated.h"
#include "harness/frontends/cli/regenerate.h"
#include "harness/frontends/cli/saved.h"
#include "harness/sources/files/case_files.h"
#include "harness/support/data_folder.h"
#include "harness/support/posix.h"
#include "ops/text.h"
#include "reports/terminal.h"

namespace opjury::harness {
namespace {

constexpr Seconds kDefaultFuzzTime{60};
// Goes up whenever a released operator's cases in corpus/conformance change.
constexpr int kSuiteVersion = 2;

void judge_saved(SavedCases saved, Session& session, bool keeps_matrix) {
  const std::vector<SourcedCase> entries = entries_of(std::move(saved), session);
  Campaign campaign = session.campaign();
  campaign.count = std::ssize(entries);
  campaign.entry_at = [&](int64_t number) { return entries[number]; };
  campaign.keeps_matrix = keeps_matrix;
  session.judge(campaign);
}

}  // namespace

int fuzz_command(const Program& program, const JudgingArguments& judging,
                 const FuzzArguments& arguments) {
  const reports::Shard& shard = arguments.shard;
  if (shard.count > 1 && !arguments.generator.seed)
    throw BadInput("--shard needs --seed, the same for every shard");
  Session session(program, judging);
  session.report().request.value().shard = shard;
  Campaign campaign = session.campaign();
  if (arguments.cases) {
    campaign.count = shard.part_of(*arguments.cases);
  } else {
    campaign.time = arguments.time ? Seconds(*arguments.time) : kDefaultFuzzTime;
  }
  const reports::GeneratorRun run =
      plan_generation(arguments.generator, covered_scope(arguments.generator, session));
  campaign.entry_at = [&, cases = cases_of(run)](int64_t number) {
    const int64_t index = shard.index - 1 + number * shard.count;
    return SourcedCase{.test = cases(run.seed, index), .seed = run.seed, .index = index};
  };
  session.generator_words = std::bind_front(regenerating_words, run);
  session.report().generator = run;
  session.judge(campaign);
  return session.finish();
}

int replay_command(const Program& program, const JudgingArguments& judging,
                   const ReplayArguments& arguments) {
  if (!arguments.paths.empty()) {
    SavedCases saved = load_saved(arguments.paths, judging);
    if (refuse_if_empty(saved, join(arguments.paths, ", "))) return kCouldNotRun;
    keep_freed_memory();
    Session session(program, judging);
    judge_saved(std::move(saved), session, false);
    return session.finish();
  }
  if (!arguments.index || (!arguments.generator.seed && arguments.report.empty())) {
    throw BadInput("replay takes files or folders, or --index with --seed or --report");
  }
  Session session(program, judging);
  return judge_regenerated(session, arguments);
}

int conform_command(const Program& program, const JudgingArguments& judging,
                    const GeneratorArguments& filter) {
  const Scope named = scope_named({filter.ops, filter.dtypes});
  const std::filesystem::path corpus = data_folder() / "corpus";
  SavedCases saved = load_cases(std::vector{(corpus / "conformance").string()}, judging.limits);
  Session session(program, judging);
  std::erase_if(saved.cases, [&](const SavedCase& entry) {
    const bool is_invalid = entry.test.expect && entry.test.expect->validity != Validity::valid;
    return (filter.valid_only && is_invalid) || !named.dtypes.contains(entry.test.dtype()) ||
           !session.includes(named, entry.test.op);
  });
  if (refuse_if_empty(saved, "this part of the suite")) return kCouldNotRun;
  for (SavedCase& entry : saved.cases) entry.place.erase(0, corpus.string().size() + 1);
  session.report().suite_version = kSuiteVersion;
  judge_saved(std::move(saved), session, true);
  return session.finish(fmt::format("conformance suite, version {}\n\n", kSuiteVersion) +
                        reports::matrix_table(session.report()));
}

}  // namespace opjury::harness
