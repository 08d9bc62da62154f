#include "reports/render/wording.h"

#include <fmt/core.h>

#include <algorithm>

#include "ops/dtype.h"
#include "ops/text.h"
#include "reports/render/markup.h"
#include "reports/status.h"
#include "reports/terminal.h"

namespace opjury::reports::render {
namespace {

Facts without_empty(Facts facts) {
  std::erase_if(facts, [](const Fact& fact) { return fact.text.empty(); });
  return facts;
}

template <class T>
std::vector<const Finding*> addresses(const std::vector<T>& findings) {
  std::vector<const Finding*> result;
  result.reserve(findings.size());
  for (const Finding& finding : findings) result.push_back(&finding);
  return result;
}

std::string parts_text(const Report& report) {
  std::vector<std::string> lines;
  lines.reserve(report.parts.size());
  for (const Part& part : report.parts) {
    lines.push_back(fmt::format("{}: {}{}", part.path, counted(part.cases, "case"),
                                part.complete ? "" : ", stopped early"));
  }
  return join(lines, "\n");
}

std::string where_text(const Diagnosis& diagnosis) {
  if (diagnosis.where.empty() || diagnosis.call.empty()) return diagnosis.where;
  return diagnosis.where + ", in " + diagnosis.call;
}

std::string opinions_text(const Finding& finding) {
  std::vector<std::string> lines;
  for (const auto& [oracle, opinion] : finding.oracles)
    lines.push_back(fmt::format("{} {}", oracle, opinion));
  if (!finding.stands_alone.empty()) lines.push_back(finding.stands_alone + " stands alone");
  return join(lines, "\n");
}

}  // namespace

std::vector<std::string> run_errors(const Report& report) {
  std::vector<std::string> errors = report.errors;
  std::ranges::move(unjudged_errors(report), std::back_inserter(errors));
  if (!errors.empty() || exit_status(report) != kCouldNotRun) return errors;
  return {report.summary.passed + report.summary.failed == 0
              ? "no case was judged"
              : "the run stopped before it had judged all of its cases"};
}

bool passes_in_part(const Report& report) {
  return exit_status(report) == kNothingDiverged && !unjudged_notices(report).empty();
}

std::string headline_of(const Report& report) {
  const auto count = [&](Standing standing) {
    return std::ranges::count(report.findings, standing, standing_of);
  };
  const int64_t fresh = count(Standing::is_new);
  std::string news = fresh > 0 ? counted(fresh, "new finding") : "no new findings";
  const auto mention = [&](int64_t number, std::string_view what) {
    if (number > 0) news += fmt::format(", {} {}", grouped(number), what);
  };
  mention(report.comparison ? std::ssize(report.comparison->fixed) : 0, "fixed");
  mention(count(Standing::unchanged), "unchanged");
  mention(count(Standing::known), "known");
  mention(count(Standing::oracle), "against an oracle");

  if (!report.errors.empty()) return counted(std::ssize(report.errors), "error") + "; " + news;
  switch (exit_status(report)) {
    case kNothingDiverged:
      return (passes_in_part(report) ? "Passed, but much was not judged: " : "Passed: ") + news;
    case kDiverged:
      return "Failed: " +
             (fresh > 0 ? news
                        : counted(report.summary.failed, "failing case") + " without a finding");
    default: break;
  }
  if (report.summary.passed + report.summary.failed == 0) return "Error: no case was judged";
  return unjudged_errors(report).empty() ? "Error: " + run_errors(report).front()
                                         : "Error: too little was judged; " + news;
}

Standing standing_of(const Finding& finding) {
  if (finding.fails_the_run()) return Standing::is_new;
  if (!finding.known_reason.empty()) return Standing::known;
  return finding.in_baseline ? Standing::unchanged : Standing::oracle;
}

std::string_view standing_name(Standing standing) {
  return std::array{"new", "known", "unchanged", "oracle"}.at(static_cast<size_t>(standing));
}

std::vector<Absentees> absentees_of(const Report& report) {
  std::vector<Absentees> groups{
      {"Known, but no longer failing", true, addresses(report.no_longer_failing)}};
  if (report.comparison) {
    groups.push_back({"Fixed", true, addresses(report.comparison->fixed)});
    groups.push_back({"Not tried again", false, addresses(report.comparison->not_retried)});
  }
  std::erase_if(groups, [](const Absentees& group) { return group.findings.empty(); });
  return groups;
}

std::vector<const Finding*> findings_by_standing(const Report& report) {
  std::vector<const Finding*> findings;
  for (Standing standing :
       {Standing::is_new, Standing::unchanged, Standing::known, Standing::oracle}) {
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
  const Diagnosis& diagnosis = finding.diagnosis;
  return without_empty({
      {"Known because", finding.known_reason},
      {"Case", finding.case_line, true},
      {"Earlier calls", join(finding.earlier_calls, "\n"), true},
      {"Set-up", finding.setup, true},
      {"Fault", (finding.in_inference ? "in shape inference: " : "") + finding.message, true},
      {"First wrong", finding.mismatch ? mismatch_text(*finding.mismatch) : "", true},
      {"Where", where_text(diagnosis)},
      {"Poison", poison_text(diagnosis)},
      {"Only with", diagnosis.only_with},
      {"Sizes", diagnosis.nearest},
      {"Errors fit", diagnosis.precision},
      {"Needs", diagnosis.only_with.empty() ? join(finding.needs, ", ") : ""},
      {"Also", other_forms_text(finding), true},
      {"Note", notes_text(finding)},
      {"Declare", declaration_text(diagnosis), true},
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
  if (report.request && report.request->shard.count > 1) {
    const Shard& shard = report.request->shard;
    facts.push_back({"Shard", fmt::format("{} of {}", shard.index, shard.count)});
  }
  facts.push_back({"Merged from", parts_text(report), true});
  if (report.comparison) facts.push_back({"Compared with", report.comparison->baseline, true});
  if (const Hardware& hardware = report.hardware; !hardware.cpu.empty()) {
    facts.push_back({"Machine", fmt::format("{}, {}, {}", hardware.cpu,
                                            counted(hardware.cores, "core"), hardware.system)});
  }
  facts.push_back({"Version", report.version});
  facts.push_back({"Compiler", report.compiler});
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
  return fmt::format("{} in {}: {}", counted(summary.cases(), "case"),
                     duration_text(summary.seconds), tally_text(summary));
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
