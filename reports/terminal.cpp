#include "reports/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "ops/dtype.h"
#include "ops/text.h"
#include "reports/json_file.h"
#include "reports/sum.h"
#include "reports/table.h"
#include "reports/unjudged.h"

namespace opjury::reports {
namespace {

std::string field_text(std::string_view label, std::string_view value) {
  std::string text;
  for (size_t start = 0; start < value.size(); label = "") {
    const size_t end = std::min(value.find('\n', start), value.size());
    text += fmt::format("  {:<9}{}\n", label, printable(value.substr(start, end - start)));
    start = end + 1;
  }
  return text;
}

// The end of a traceback says what went wrong, and the report has the rest.
std::string fault_text(const Finding& finding) {
  constexpr int kMostLines = 5;
  std::string message = finding.message;
  size_t start = message.size();
  for (int line = 0; line < kMostLines && start != std::string::npos && start > 0; ++line)
    start = message.rfind('\n', start - 1);
  if (finding.kind == Kind::rejected_valid && start != std::string::npos)
    message.replace(0, start, "...");
  return (finding.in_inference ? "in shape inference: " : "") + message;
}

// Each input's values in turn, if the case holds them all and they are few.
std::string input_values_text(const Finding& finding) try {
  constexpr size_t kMostValues = 12;
  Json test;
  read_json_value(finding.case_json, test);
  std::vector<std::string> inputs;
  size_t count = 0;
  for (const Json& input : test.at("inputs")) {
    if (!input.contains("data")) return "";
    count += input.at("data").size();
    if (count > kMostValues) return "";
    std::vector<std::string> values;
    for (const Json& value : input.at("data"))
      values.push_back(value.is_string() ? value.get<std::string>() : value.dump());
    const std::string text = join(values, ", ");
    inputs.push_back(input.at("shape").empty() ? text : "[" + text + "]");
  }
  return count == 0 ? "" : join(inputs, "; ");
} catch (const std::exception&) {
  // A report that was read from a file may hold anything as a case.
  return "";
}

std::string finding_title(const Finding& finding) {
  std::vector<std::string> how{finding.variant, finding.setup};
  std::erase(how, "");
  return printable(fmt::format("{} {} in {} on {}{}", finding.id, name_of(finding.kind), finding.op,
                               finding.target, how.empty() ? "" : " (" + join(how, ", ") + ")"));
}

// One line for each, under a heading.
template <class T>
std::string brief_list(std::string_view heading, const std::vector<T>& findings) {
  if (findings.empty()) return "";
  std::string text = fmt::format("{}:\n", heading);
  for (const Finding& finding : findings) {
    text += fmt::format(
        "  {}: {}\n", finding_title(finding),
        printable(finding.known_reason.empty() ? finding.case_line : finding.known_reason));
  }
  return text + "\n";
}

std::string details_text(const Participant& participant) {
  std::string text;
  for (const auto& [label, value] : answer_details(participant))
    text += fmt::format("    {}: {}\n", label, printable(value));
  return text;
}

std::string participant_line(const Participant& participant) {
  const Tally& tally = participant.tally;
  std::string name = printable(participant.name);
  if (!participant.version.empty()) name += " " + printable(participant.version);
  if (participant.precision != "strict") name += ", held to " + participant.precision;
  if (!participant.is_oracle) {
    if (participant.variants.size() > 1)
      name += " (" + printable(join(participant.variants, ", ")) + ")";
    return fmt::format("  {}: {}\n{}", name, tally_text(tally), details_text(participant));
  }
  return fmt::format(
      "  {}, as an oracle: judged {} of {} that ran ({:.1f}%), disagreed on {}\n", name,
      grouped(tally.cases() - tally.unsupported), counted(tally.cases(), "valid case"),
      100.0 * static_cast<double>(tally.passed + tally.failed) / static_cast<double>(tally.cases()),
      grouped(tally.failed));
}

// The findings that need a reader's attention in full, and the others by name.
std::string findings_text(const Report& report) {
  std::string blocks;
  std::vector<Finding> known;
  std::vector<Finding> unchanged;
  for (const Finding& finding : report.findings) {
    if (!finding.known_reason.empty()) {
      known.push_back(finding);
    } else if (finding.in_baseline) {
      unchanged.push_back(finding);
    } else {
      blocks += finding_block(finding);
    }
  }
  std::string text = brief_list("known", known) + brief_list("unchanged", unchanged);
  text += brief_list("known, but no longer failing", report.no_longer_failing);
  if (!report.comparison) return text + blocks;
  return text + brief_list("fixed", report.comparison->fixed) +
         brief_list("not tried again", report.comparison->not_retried) +
         (blocks.empty() ? "" : "new:\n" + blocks);
}

std::string coverage_line(const Report& report) {
  int64_t possible = 0;
  int64_t met = 0;
  for (const auto& [op, pairs] : report.coverage) {
    for (const Dims& row : pairs.counts) {
      // A row ends with its feature alone.
      for (size_t other = 0; other + 1 < row.size(); ++other) {
        possible += row[other] != FeaturePairs::kExclusive ? 1 : 0;
        met += row[other] > 0 ? 1 : 0;
      }
    }
  }
  if (possible == 0) return "";
  return fmt::format("  coverage: {} of {} ({:.1f}%)\n", grouped(met),
                     counted(possible, "feature pair"),
                     100.0 * static_cast<double>(met) / static_cast<double>(possible));
}

// The largest share first.
std::string time_line(const Report& report) {
  std::vector<std::pair<double, std::string>> shares;
  for (const auto& [stage, seconds] : report.stage_seconds) shares.emplace_back(seconds, stage);
  for (const Participant& participant : report.participants)
    shares.emplace_back(participant.seconds, participant.name);
  std::ranges::sort(shares, std::greater());
  double total = 0;
  for (const auto& share : shares) total += share.first;
  std::vector<std::string> parts;
  for (const auto& [seconds, name] : shares) {
    if (seconds > 0) parts.push_back(fmt::format("{} {:.0f}%", name, 100 * seconds / total));
  }
  return parts.empty() ? "" : fmt::format("  time: {}\n", printable(join(parts, ", ")));
}

// "2 findings, 1 known, and 1 against an oracle"
std::string finding_counts(const Report& report) {
  int64_t failing = 0;
  int64_t known = 0;
  int64_t unchanged = 0;
  int64_t against_oracles = 0;
  for (const Finding& finding : report.findings) {
    ++(finding.fails_the_run()         ? failing
       : !finding.known_reason.empty() ? known
       : finding.in_baseline           ? unchanged
                                       : against_oracles);
  }
  std::string text = counted(failing, known > 0 || report.comparison ? "new finding" : "finding");
  if (report.comparison)
    text += fmt::format(", {} fixed, {} unchanged", report.comparison->fixed.size(), unchanged);
  if (known > 0) text += fmt::format(", {} known", known);
  if (against_oracles > 0) text += fmt::format(", and {} against an oracle", against_oracles);
  return text;
}

std::string cell_text(const Tally& tally) {
  std::vector<std::string> parts;
  if (tally.passed > 0) parts.push_back(std::to_string(tally.passed));
  if (tally.failed > 0) parts.push_back(fmt::format("{}F", tally.failed));
  if (tally.unsupported > 0) parts.push_back(fmt::format("{}u", tally.unsupported));
  return join(parts, "+");
}

// Those on which no target was asked about any case.
std::set<std::string> undeclared_operators(const Report& report) {
  const std::string undeclared(kSkipNames.at(static_cast<size_t>(Skip::undeclared)));
  std::set<std::string> ops;
  std::set<std::string> declared;
  for (const Participant& participant : report.participants) {
    for (const auto& [op, cells] : participant.matrix) {
      const auto counts = participant.operators.find(op);
      const bool was_asked =
          counts == participant.operators.end() ||
          counts->second.skipped.size() > counts->second.skipped.count(undeclared) ||
          std::ranges::any_of(
              cells, [](const auto& cell) { return cell.second.passed + cell.second.failed > 0; });
      (was_asked ? declared : ops).insert(op);
    }
  }
  for (const std::string& op : declared) ops.erase(op);
  return ops;
}

std::string dtype_matrix(const Participant& participant) {
  Rows rows{{printable(participant.name)}};
  for (DType dtype : kAllDTypes) {
    if (kEveryDType.contains(dtype)) rows[0].emplace_back(name_of(dtype));
  }
  for (const auto& [op, cells] : participant.matrix) {
    rows.push_back({op});
    for (size_t column = 1; column < rows[0].size(); ++column) {
      const auto cell = cells.find(rows[0][column]);
      rows.back().push_back(cell == cells.end() ? "." : cell_text(cell->second));
    }
  }
  return table_text(rows);
}

std::string feature_matrix(const Participant& participant) {
  constexpr size_t kWidth = 100;
  std::string text;
  for (const auto& [op, cells] : participant.matrix) {
    std::string line = fmt::format("{:<18}", op);
    for (const auto& [feature, tally] : cells) {
      if (parse_dtype(feature)) continue;
      const std::string cell = fmt::format(" {} {},", feature, cell_text(tally));
      if (line.size() + cell.size() > kWidth)
        text += std::exchange(line, std::string(18, ' ')) + "\n";
      line += cell;
    }
    line.back() = '\n';
    text += line;
  }
  return text;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  for (char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    safe += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, letter);
  }
  return safe;
}

std::string grouped(int64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string finding_block(const Finding& finding) {
  std::string text =
      fmt::format("{}, {}{}\n", finding_title(finding), counted(finding.count, "case"),
                  finding.against_oracle ? "; an oracle's fault, which does not fail the run" : "");
  text += field_text("case", finding.case_line);
  text += field_text("inputs", input_values_text(finding));
  text += field_text("after", join(finding.earlier_calls, "\n"));
  text += field_text("from", finding.source);
  text += field_text("fault", fault_text(finding));
  if (finding.mismatch) text += field_text("first", mismatch_text(*finding.mismatch));
  const Diagnosis& diagnosis = finding.diagnosis;
  if (!diagnosis.where.empty())
    text += field_text("where",
                       diagnosis.where + (diagnosis.call.empty() ? "" : ", in " + diagnosis.call));
  text += field_text("poison", poison_text(diagnosis));
  text += field_text("sizes", diagnosis.nearest);
  if (!diagnosis.precision.empty()) text += field_text("errors", "fit " + diagnosis.precision);
  text += diagnosis.only_with.empty() ? field_text("needs", join(finding.needs, ", "))
                                      : field_text("only", "with " + diagnosis.only_with);
  text += field_text("also", other_forms_text(finding));
  text += field_text("note", notes_text(finding));
  text += field_text("declare", declaration_text(diagnosis));
  std::vector<std::string> opinions;
  for (const auto& [oracle, opinion] : finding.oracles)
    opinions.push_back(fmt::format("{} {}", oracle, opinion));
  if (!finding.stands_alone.empty()) opinions.push_back(finding.stands_alone + " stands alone");
  text += field_text("oracles", join(opinions, "; "));
  return text + field_text("replay", finding.replay) + "\n";
}

std::string poison_text(const Diagnosis& diagnosis) {
  return diagnosis.poison.empty() ? "" : "the result holds poison from " + diagnosis.poison;
}

std::string declaration_text(const Diagnosis& diagnosis) {
  return diagnosis.declaration.empty() ? "" : diagnosis.declaration + ", if this is intended";
}

std::string other_forms_text(const Finding& finding) {
  std::vector<std::string> lines;
  lines.reserve(finding.other_forms.size());
  for (const Finding& form : finding.other_forms) {
    lines.push_back(fmt::format("{}{} in {}{}", name_of(form.kind),
                                form.in_inference ? " of inference" : "", form.case_line,
                                form.is_partly_shrunk ? ", not fully shrunk" : ""));
  }
  return join(lines, "\n");
}

std::string notes_text(const Finding& finding) {
  std::vector<std::string> notes;
  if (!finding.listed_as.empty())
    notes.push_back("it matches one of the findings that opjury lists, " + finding.listed_as);
  if (finding.is_partly_shrunk)
    notes.emplace_back(
        "not fully shrunk, so it may need more than is said here; a replay shrinks it further");
  if (finding.unexamined > 0)
    notes.push_back(
        fmt::format("{} of its cases only look like it, since there was no time to examine them",
                    grouped(finding.unexamined)));
  return join(notes, "\n");
}

std::string mismatch_text(const Mismatch& mismatch) {
  std::string text =
      fmt::format("{} at {}: expected {}, got {}",
                  mismatch.name.empty() ? fmt::format("output {}", mismatch.output) : mismatch.name,
                  list_text(mismatch.index), mismatch.expected, mismatch.actual);
  if (mismatch.bound.value_or(0) > 0) text += fmt::format(" (bound {:.3g})", *mismatch.bound);
  return text;
}

std::vector<std::pair<std::string, std::string>> answer_details(const Participant& participant) {
  std::vector<std::pair<std::string, std::string>> details;
  const auto add = [&](const char* label, const Counts& counts) {
    std::vector<std::string> parts;
    for (const auto& [name, count] : counts)
      parts.push_back(fmt::format("{:.100} ({})", name, grouped(count)));
    if (!parts.empty()) details.emplace_back(label, join(parts, ", "));
  };
  if (!participant.contract.empty())
    details.emplace_back("contract", join(participant.contract, ", "));
  add("rejected by", participant.exceptions);
  add("rewritten", participant.rewritings);
  int64_t judged = 0;
  int64_t unjudged = 0;
  for (const auto& [variant, runs] : all_operators(participant).runs) {
    judged += runs.judged_elements;
    unjudged += runs.unjudged_elements;
  }
  if (unjudged > 0)
    details.emplace_back("unjudged elements",
                         fmt::format("{} of {}", grouped(unjudged), grouped(judged + unjudged)));
  return details;
}

std::string tally_text(const Tally& tally) {
  return fmt::format("{} passed, {} failed, {} unsupported", grouped(tally.passed),
                     grouped(tally.failed), grouped(tally.unsupported));
}

std::string closing_summary(const Report& report) { return summary_with_tables(report, ""); }

std::string summary_with_tables(const Report& report, const std::string& tables) {
  std::string text;
  for (const std::string& error : unjudged_errors(report))
    text += field_text("ERROR", error) + "\n";
  for (const std::string& notice : unjudged_notices(report))
    text += field_text("NOTE", notice) + "\n";
  text += tables + findings_text(report);
  const Summary& summary = report.summary;
  text += fmt::format("{} in {:.1f} s: {}; {} of the passes were weak\n",
                      counted(summary.cases(), "case"), summary.seconds, tally_text(summary),
                      grouped(summary.weak));
  for (const Participant& participant : report.participants) {
    if (participant.tally.cases() > 0) text += participant_line(participant);
  }
  text += coverage_line(report) + time_line(report) + finding_counts(report);
  if (report.generator) text += fmt::format(" (seed {})", report.generator->seed);
  return text + (report.complete ? "\n" : "; the run is incomplete\n");
}

std::string matrix_table(const Report& report) {
  std::string text;
  const std::set<std::string> left_out = undeclared_operators(report);
  for (Participant participant : report.participants) {
    for (const std::string& op : left_out) participant.matrix.erase(op);
    if (participant.matrix.empty()) continue;
    text += dtype_matrix(participant) + "\n" + feature_matrix(participant) +
            "\nCells count cases: 12 passed, 12F failed, 12u unsupported.\n\n";
  }
  if (left_out.empty()) return text;
  return text + fmt::format("Left out: {} whose cases no target declares.\n\n",
                            counted(std::ssize(left_out), "operator"));
}

}  // namespace opjury::reports
