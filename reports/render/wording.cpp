#include "reports/render/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ops/dtype.h"
#include "ops/text.h"
#include "reports/json.h"
#include "reports/render/markup.h"
#include "reports/terminal.h"

namespace opjury::reports::render {
namespace {

Facts without_empty(Facts facts) {
  std::erase_if(facts, [](const Fact& fact) { return fact.text.empty(); });
  return facts;
}

// One line each, without their values.
std::string earlier_calls_text(const Finding& finding) {
  const Json::json_pointer history("/execution/history");
  const Json test = Json::parse(finding.case_json, nullptr, false);
  if (!test.contains(history)) return "";
  std::vector<std::string> lines;
  for (const Json& call : test[history]) {
    std::string line = call.value("op", "");
    if (call.contains("attrs")) line += compact_text(call["attrs"]);
    for (const Json& input : call.value("inputs", Json::array()))
      line += " " + input.value("dtype", "") + compact_text(input.value("shape", Json()));
    lines.push_back(line);
  }
  return join(lines, "\n");
}

std::string first_wrong_text(const Mismatch& mismatch) {
  return fmt::format("output {} at {}: expected {}, got {}", mismatch.output,
                     list_text(mismatch.index), mismatch.expected, mismatch.actual);
}

std::string opinions_text(const Finding& finding) {
  std::vector<std::string> lines;
  for (const auto& [oracle, opinion] : finding.oracles)
    lines.push_back(fmt::format("{} {}", oracle, opinion));
  if (!finding.stands_alone.empty()) lines.push_back(finding.stands_alone + " stands alone");
  return join(lines, "\n");
}

}  // namespace

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::vector<std::string> run_errors(const Report& report) {
  std::vector<std::string> errors = report.errors;
  if (report.summary.passed + report.summary.failed == 0) {
    errors.emplace_back("no case was judged");
  } else if (!report.complete && !report.generator) {
    errors.emplace_back("the run stopped before it had judged all of its cases");
  }
  return errors;
}

Verdict verdict_of(const Report& report) {
  const auto count = [&](Standing standing) {
    return std::ranges::count(report.findings, standing, standing_of);
  };
  const int64_t fresh = count(Standing::is_new);
  const std::string news = fresh > 0 ? counted(fresh, "new finding") : "no new findings";
  if (!report.errors.empty()) {
    return {Result::error, fmt::format("Error: {}, and {}",
                                       counted(std::ssize(report.errors), "bad input"), news)};
  }
  if (fresh > 0) return {Result::failed, "Failed: " + news};
  if (const std::vector<std::string> errors = run_errors(report); !errors.empty())
    return {Result::error, "Error: " + errors.front()};
  std::string headline = "Passed: " + news;
  if (const int64_t known = count(Standing::known)) headline += fmt::format(", {} known", known);
  if (const int64_t others = count(Standing::oracle))
    headline += fmt::format(", {} against an oracle", others);
  return {Result::passed, headline};
}

Standing standing_of(const Finding& finding) {
  return finding.against_oracle ? Standing::oracle : Standing::is_new;
}

std::string_view standing_name(Standing standing) {
  return std::array{"new", "known", "oracle"}.at(static_cast<size_t>(standing));
}

std::vector<const Finding*> findings_by_standing(const Report& report) {
  std::vector<const Finding*> findings;
  for (Standing standing : {Standing::is_new, Standing::known, Standing::oracle}) {
    for (const Finding& finding : report.findings) {
      if (standing_of(finding) == standing) findings.push_back(&finding);
    }
  }
  return findings;
}

std::string culprit_text(const Finding& finding) {
  return finding.variant.empty() ? finding.target : finding.target + " (" + finding.variant + ")";
}

Facts finding_facts(const Finding& finding) {
  return without_empty({
      {"Case", finding.case_line, true},
      {"Earlier calls", earlier_calls_text(finding), true},
      {"Set-up", finding.setup, true},
      {"Fault", (finding.in_inference ? "in shape inference: " : "") + finding.message, true},
      {"First wrong", finding.mismatch ? first_wrong_text(*finding.mismatch) : "", true},
      {"Wrong in", finding.diagnosis.where},
      {"Only with", finding.diagnosis.only_with},
      {"Errors fit", finding.diagnosis.precision},
      {"Needs", join(finding.needs, ", ")},
      {"Oracles", opinions_text(finding)},
      {"From", finding.source},
  });
}

Facts run_facts(const Report& report) {
  Facts facts{{"Command", report.command, true}};
  if (const std::optional<GeneratorRun>& generator = report.generator) {
    facts.push_back(
        {"Seed", fmt::format("{}, of generator version {}", generator->seed, generator->version)});
    facts.push_back({"Operators", join(generator->ops, ", ")});
    facts.push_back({"Dtypes", join(generator->dtypes, ", ")});
    facts.push_back({"Around", join(generator->around, "\n"), true});
  }
  if (report.suite_version)
    facts.push_back({"Suite", fmt::format("version {}", *report.suite_version)});
  if (report.benchmark_threads) facts.push_back({"Threads", grouped(*report.benchmark_threads)});
  const Hardware& hardware = report.hardware;
  facts.push_back({"Machine", fmt::format("{}, {}, {}", hardware.cpu,
                                          counted(hardware.cores, "core"), hardware.system)});
  facts.push_back({"opjury", fmt::format("{}, built by {}", report.version, report.compiler)});
  return without_empty(facts);
}

std::string facts_text(const Facts& facts, size_t most_bytes) {
  constexpr size_t kLabelWidth = 15;
  std::string text;
  for (const Fact& fact : facts) {
    text += fmt::format("{:<{}}", fact.label, kLabelWidth);
    for (char letter : abridged(fact.text, most_bytes))
      text.append(1, letter).append(letter == '\n' ? kLabelWidth : 0, ' ');
    text += '\n';
  }
  return text;
}

std::string counts_text(const Summary& summary) {
  return fmt::format("{} in {}: {} passed, {} failed, {} unsupported",
                     counted(summary.cases(), "case"), duration_text(summary.seconds),
                     grouped(summary.passed), grouped(summary.failed),
                     grouped(summary.unsupported));
}

std::string duration_text(double seconds) {
  if (seconds >= 7200) return fmt::format("{:.1f} h", seconds / 3600);
  if (seconds >= 120) return fmt::format("{:.1f} min", seconds / 60);
  if (seconds >= 1 || seconds == 0) return fmt::format("{:.1f} s", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.{}f} ms", seconds * 1e3, seconds < 0.1 ? 2 : 0);
  return fmt::format("{:.1f} µs", seconds * 1e6);
}

std::vector<std::string> matrix_dtypes(const Participant& participant) {
  std::vector<std::string> dtypes;
  for (DType dtype : kAllDTypes) {
    const std::string name(name_of(dtype));
    const auto has_it = [&](const auto& row) { return row.second.contains(name); };
    if (std::ranges::any_of(participant.matrix, has_it)) dtypes.push_back(name);
  }
  return dtypes;
}

}  // namespace opjury::reports::render
