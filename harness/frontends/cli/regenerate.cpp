#include "harness/frontends/cli/regenerate.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/frontends/cli/generated.h"
#include "harness/frontends/cli/scope_words.h"
#include "harness/sources/files/case_json.h"
#include "harness/support/stable_hash.h"
#include "ops/text.h"
#include "reports/folder.h"
#include "reports/read.h"

namespace opjury::harness {
namespace {

// A case, and the generators that give it.
struct Regenerated {
  Case test;
  std::string hash;
  std::vector<std::string> versions{};
  reports::GeneratorRun run{};  // of the newest of them
};

// A centre's file may have moved, and a report adds `expect`.
std::string case_hash(Case test) {
  test.source.clear();
  test.expect.reset();
  return short_hash(case_text(test));
}

std::string original_hash(const reports::Finding& finding) {
  return case_hash(parse_case(finding.original_case_json));
}

reports::GeneratorRun recorded_run(const ReplayArguments& arguments) {
  std::filesystem::path path = arguments.report;
  if (is_directory(path)) path /= reports::kReportFile;
  const reports::Report report = reports::load_report(path);
  if (!report.generator)
    throw BadInput(arguments.report + ": not the report of a fuzz run: it has no 'generator'");
  reports::GeneratorRun run = *report.generator;
  run.seed = arguments.generator.seed.value_or(run.seed);
  return run;
}

std::vector<reports::GeneratorRun> named_runs(const ReplayArguments& arguments, Session& session) {
  if (!arguments.report.empty()) return {recorded_run(arguments)};
  GeneratorArguments generator = arguments.generator;
  std::vector<reports::GeneratorRun> runs;
  for (int version : generator.version ? std::vector{*generator.version} : generator_versions()) {
    generator.version = version;
    runs.push_back(plan_generation(generator, arguments.scope.empty()
                                                  ? covered_scope(generator, session)
                                                  : scope_from_words(arguments.scope)));
  }
  return runs;
}

std::vector<Regenerated> distinct_cases(const ReplayArguments& arguments, Session& session) {
  std::vector<Regenerated> cases;
  for (const reports::GeneratorRun& run : named_runs(arguments, session)) {
    const Case test = cases_of(run)(run.seed, arguments.index.value());
    const std::string hash = case_hash(test);
    auto same = std::ranges::find(cases, hash, &Regenerated::hash);
    if (same == cases.end()) same = cases.insert(same, {test, hash});
    same->versions.push_back(std::to_string(run.version));
    same->run = run;
  }
  return cases;
}

std::string calls_text(const std::vector<Regenerated>& cases) {
  std::string text;
  for (const Regenerated& entry : cases) {
    text += fmt::format("generator{} {}: {}\n", entry.versions.size() == 1 ? "" : "s",
                        join(entry.versions, ", "), case_line(entry.test));
  }
  return text;
}

void keep_case_with_hash(const std::string& hash, std::vector<Regenerated>& cases) {
  const std::string calls = calls_text(cases);
  std::erase_if(cases, [&](const Regenerated& entry) { return entry.hash != lowercase(hash); });
  if (!cases.empty()) return;
  throw BadInput(fmt::format(
      "--hash {}: this command now gives another case than the one that it was printed for:\n{}"
      "its options or the cases in --around have changed; replay the finding itself, which holds "
      "its whole case",
      hash, calls));
}

}  // namespace

std::vector<std::string> regenerating_words(const reports::GeneratorRun& run,
                                            const reports::Finding& finding) {
  std::vector<std::string> words{"--generator", std::to_string(run.version), "--scope",
                                 join(scope_words(scope_of(run)), ",")};
  if (run.huge) words.emplace_back("--huge");
  for (const std::string& path : run.around) words.insert(words.end(), {"--around", path});
  words.insert(words.end(), {"--hash", original_hash(finding)});
  return words;
}

int judge_regenerated(Session& session, const ReplayArguments& arguments) {
  std::vector<Regenerated> cases = distinct_cases(arguments, session);
  if (arguments.hash) keep_case_with_hash(*arguments.hash, cases);
  Campaign campaign = session.campaign();
  campaign.count = std::ssize(cases);
  campaign.entry_at = [&](int64_t number) {
    const Regenerated& entry = cases.at(number);
    return SourcedCase{.test = entry.test, .seed = entry.run.seed, .index = arguments.index};
  };
  session.generator_words = [cases](const reports::Finding& finding) {
    const auto maker = std::ranges::find(cases, original_hash(finding), &Regenerated::hash);
    return regenerating_words(cases.at(maker - cases.begin()).run, finding);
  };
  // A report has room for one generator.
  if (cases.size() == 1) session.report().generator = cases.front().run;
  session.judge(campaign);
  return session.finish(calls_text(cases) + "\n");
}

}  // namespace opjury::harness
