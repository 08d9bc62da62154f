#include "reports/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/dtype.h"
#include "ops/text.h"
#include "reports/table.h"

namespace opjury::reports {
namespace {

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string field_text(std::string_view label, std::string_view value) {
  std::string text;
  for (size_t start = 0; start < value.size(); label = "") {
    const size_t end = std::min(value.find('\n', start), value.size());
    text += fmt::format("  {:<9}{}\n", label, printable(value.substr(start, end - start)));
    start = end + 1;
  }
  return text;
}

std::string mismatch_text(const Mismatch& mismatch) {
  std::string text = fmt::format("output {} at {}: expected {}, got {}", mismatch.output,
                                 list_text(mismatch.index), mismatch.expected, mismatch.actual);
  if (mismatch.bound.value_or(0) > 0) text += fmt::format(" (bound {:.3g})", *mismatch.bound);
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

std::string finding_block(const Finding& finding) {
  std::string text =
      fmt::format("{} {} in {} on {}{}, {}{}\n", finding.id, name_of(finding.kind), finding.op,
                  printable(finding.target),
                  finding.variant.empty() ? "" : " (" + printable(finding.variant) + ")",
                  counted(finding.count, "case"),
                  finding.against_oracle ? "; an oracle's fault, which does not fail the run" : "");
  text += field_text("case", finding.case_line);
  text += field_text("from", finding.source);
  text += field_text("fault", fault_text(finding));
  if (finding.mismatch) text += field_text("first", mismatch_text(*finding.mismatch));
  text += field_text("needs", join(finding.needs, ", "));
  std::vector<std::string> opinions;
  for (const auto& [oracle, opinion] : finding.oracles)
    opinions.push_back(fmt::format("{} {}", oracle, opinion));
  if (!finding.stands_alone.empty()) opinions.push_back(finding.stands_alone + " stands alone");
  text += field_text("oracles", join(opinions, "; "));
  return text + field_text("replay", finding.replay) + "\n";
}

std::string tally_text(const Tally& tally) {
  return fmt::format("{} passed, {} failed, {} unsupported", grouped(tally.passed),
                     grouped(tally.failed), grouped(tally.unsupported));
}

std::string participant_line(const Participant& participant) {
  const Tally& tally = participant.tally;
  std::string name = printable(participant.name);
  if (!participant.version.empty()) name += " " + printable(participant.version);
  if (participant.precision != "strict") name += ", held to " + participant.precision;
  if (!participant.is_oracle) {
    if (participant.variants.size() > 1)
      name += " (" + printable(join(participant.variants, ", ")) + ")";
    return fmt::format("  {}: {}\n", name, tally_text(tally));
  }
  return fmt::format(
      "  {}, as an oracle: judged {} of {} that ran ({:.1f}%), disagreed on {}\n", name,
      grouped(tally.cases() - tally.unsupported), counted(tally.cases(), "valid case"),
      100.0 * static_cast<double>(tally.passed + tally.failed) / static_cast<double>(tally.cases()),
      grouped(tally.failed));
}

std::string cell_text(const Tally& tally) {
  std::vector<std::string> parts;
  if (tally.passed > 0) parts.push_back(std::to_string(tally.passed));
  if (tally.failed > 0) parts.push_back(fmt::format("{}F", tally.failed));
  if (tally.unsupported > 0) parts.push_back(fmt::format("{}u", tally.unsupported));
  return join(parts, "+");
}

std::string dtype_matrix(const Participant& participant) {
  Rows rows{{printable(participant.name)}};
  for (DType dtype : kAllDTypes) rows[0].emplace_back(name_of(dtype));
  for (const auto& [op, cells] : participant.matrix) {
    rows.push_back({op});
    for (DType dtype : kAllDTypes) {
      const auto cell = cells.find(std::string(name_of(dtype)));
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

std::string closing_summary(const Report& report) {
  std::string text;
  for (const Finding& finding : report.findings) text += finding_block(finding);
  const Summary& summary = report.summary;
  const int64_t against_oracles = std::ranges::count_if(report.findings, &Finding::against_oracle);
  text += fmt::format("{} in {:.1f} s: {}; {} of the passes were weak\n",
                      counted(summary.cases(), "case"), summary.seconds, tally_text(summary),
                      grouped(summary.weak));
  for (const Participant& participant : report.participants) {
    if (participant.tally.cases() > 0) text += participant_line(participant);
  }
  text += counted(std::ssize(report.findings) - against_oracles, "finding");
  if (against_oracles > 0) text += fmt::format(", and {} against an oracle", against_oracles);
  if (report.generator) text += fmt::format(" (seed {})", report.generator->seed);
  return text + (report.complete ? "\n" : "; the run stopped early\n");
}

std::string matrix_table(const Report& report) {
  std::string text;
  for (const Participant& participant : report.participants) {
    if (participant.matrix.empty()) continue;
    text += dtype_matrix(participant) + "\n" + feature_matrix(participant) +
            "\nCells count cases: 12 passed, 12F failed, 12u unsupported.\n\n";
  }
  return text;
}

}  // namespace opjury::reports
