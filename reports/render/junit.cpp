// Only what the strictest reader, the schema of Jenkins' xUnit plugin, admits. GitLab drops a test
// whose class and name repeat another's, and shows an element's text but not its `message`.

#include <algorithm>
#include <map>
#include <set>

#include "reports/render/markup.h"
#include "reports/render/render.h"
#include "reports/render/wording.h"
#include "reports/status.h"
#include "reports/terminal.h"

namespace opjury::reports::render {
namespace {

constexpr size_t kMostTitleBytes = 300;
constexpr size_t kMostJunitFactBytes = 8000;

struct Suite {
  Markup tests;
  int64_t count = 0;
  // By the name of the element: failure, error or skipped.
  std::map<std::string_view, int64_t> outcomes;
  double seconds = 0;

  void add_pass(std::string_view group, std::string_view name, double time = 0) {
    ++count;
    tests += markup("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.6f}\"/>\n",
                    printable(group), printable(name), time);
  }

  void add(std::string_view group, std::string_view name, std::string_view outcome,
           std::string_view message, std::string_view text) {
    ++count;
    ++outcomes[outcome];
    tests += markup(R"(    <testcase classname="{0}" name="{1}" time="0">
      <{2} message="{3}">{4}</{2}>
    </testcase>
)",
                    printable(group), printable(name), outcome,
                    printable(abridged(message, kMostTitleBytes)), text);
  }
};

// Jenkins reads what follows the last dot as the class, and the rest as its package.
std::string test_class(const std::string& target, const std::string& op) {
  return target + "." + op;
}

std::string test_name(const Finding& finding) {
  return fmt::format("{} {}", name_of(finding.kind), finding.id);
}

void add_finding_test(Suite& suite, const Finding& finding) {
  std::string title = fmt::format("{} in {} on {}, {}", name_of(finding.kind), finding.op,
                                  culprit_text(finding), counted(finding.count, "case"));
  if (!finding.fails_the_run())
    title = fmt::format("{}: {}", standing_name(standing_of(finding)),
                        finding.known_reason.empty() ? title : finding.known_reason);
  std::string text = title + "\n" + facts_text(finding_facts(finding), kMostJunitFactBytes);
  if (!finding.replay.empty()) text += "\n" + finding.replay + "\n";
  suite.add(test_class(finding.target, finding.op), test_name(finding),
            finding.fails_the_run() ? "failure" : "skipped", title, text);
}

// The findings stand for the cases that failed, so a cell with any such case is left out.
void add_matrix_tests(Suite& suite, const Participant& target) {
  for (const std::string& dtype : matrix_dtypes(target)) {
    for (const auto& [op, cells] : target.matrix) {
      const auto cell = cells.find(dtype);
      if (cell == cells.end() || cell->second.failed > 0) continue;
      if (cell->second.passed > 0) {
        suite.add_pass(test_class(target.name, op), dtype);
      } else {
        suite.add(test_class(target.name, op), dtype, "skipped", "unsupported", "unsupported");
      }
    }
  }
}

void add_target_tests(Suite& suite, const Participant& target, const Report& report) {
  suite.seconds = target.seconds;
  add_matrix_tests(suite, target);
  std::map<std::string, int> uses;
  for (const Benchmark& benchmark : report.benchmarks) {
    const int use = ++uses[benchmark.name];
    const auto time = benchmark.seconds.find(target.name);
    if (time == benchmark.seconds.end()) continue;
    suite.add_pass(test_class(target.name, benchmark.op),
                   benchmark.name + (use > 1 ? fmt::format(" ({})", use) : ""), time->second);
  }
  if (suite.count > 0) return;
  const std::string group = test_class(target.name, "cases");
  if (target.tally.passed > 0) {
    suite.add_pass(group, "cases without a finding", target.seconds);
  } else if (target.tally.failed == 0) {
    suite.add(group, "cases without a finding", "skipped", "unsupported", "it judged no case");
  }
}

std::map<std::string, Suite> suites_of(const Report& report) {
  std::map<std::string, Suite> suites;
  for (const Participant& participant : report.participants) {
    if (!participant.is_oracle) add_target_tests(suites[participant.name], participant, report);
  }
  std::set<std::string> ids;
  for (const Finding* finding : findings_by_standing(report)) {
    ids.insert(finding->id);
    add_finding_test(suites[finding->target], *finding);
  }
  // Under the name that it failed with, so that a server shows it as fixed.
  for (const Absentees& group : absentees_of(report)) {
    for (const Finding* finding : group.findings) {
      if (group.passed && ids.insert(finding->id).second)
        suites[finding->target].add_pass(test_class(finding->target, finding->op),
                                         test_name(*finding));
    }
  }
  const auto add_messages = [&](std::string_view noun, std::string_view outcome,
                                const std::vector<std::string>& messages) {
    int number = 0;
    for (const std::string& message : messages) {
      suites["opjury"].add("opjury.run", fmt::format("{} {}", noun, ++number), outcome,
                           message.substr(0, message.find('\n')),
                           abridged(message, kMostJunitFactBytes));
    }
  };
  add_messages("error", "error", run_errors(report));
  add_messages("not judged", "skipped", unjudged_notices(report));
  if (exit_status(report) == kDiverged &&
      std::ranges::none_of(report.findings, &Finding::fails_the_run))
    add_messages("failure", "failure", {headline_of(report)});
  add_messages("warning", "skipped", report.warnings);
  // Jenkins fails a build whose reports hold no test.
  if (suites.empty()) suites["opjury"].add_pass("opjury.run", "cases without a finding");
  return suites;
}

std::string junit_document(const Report& report) {
  Suite all;
  const std::map<std::string, Suite> by_name = suites_of(report);
  // What is said of the whole run comes first.
  std::vector<std::pair<std::string, Suite>> suites(by_name.begin(), by_name.end());
  std::stable_partition(suites.begin(), suites.end(),
                        [](const auto& entry) { return entry.first == "opjury"; });
  for (auto& [name, suite] : suites) {
    all.count += suite.count;
    for (const auto& [outcome, count] : suite.outcomes) all.outcomes[outcome] += count;
    all.tests += markup(
        R"(  <testsuite name="{}" tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}">
{}  </testsuite>
)",
        printable(name), suite.count, suite.outcomes["failure"], suite.outcomes["error"],
        suite.outcomes["skipped"], suite.seconds, suite.tests);
  }
  return markup(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="opjury" tests="{}" failures="{}" errors="{}" time="{:.3f}">
{}</testsuites>
)",
                all.count, all.outcomes["failure"], all.outcomes["error"], report.summary.seconds,
                all.tests)
      .text;
}

}  // namespace
}  // namespace opjury::reports::render

std::string opjury::reports::junit_text(const Report& report) {
  return render::junit_document(report);
}
