// Users' text appears only in code spans and fenced blocks. Elsewhere GitHub would find mentions,
// references and links in it, even with every punctuation mark escaped.

#include <algorithm>
#include <functional>

#include "ops/text.h"
#include "reports/benchmark_table.h"
#include "reports/render/markup.h"
#include "reports/render/render.h"
#include "reports/render/wording.h"
#include "reports/status.h"
#include "reports/terminal.h"

namespace opjury::reports::render {
namespace {

// GitHub takes 65,536 characters. The rest is for headings, and for what a workflow adds.
constexpr size_t kMessageBytes = 3000;  // for errors, and again for warnings
constexpr size_t kIndexBytes = 10000;
constexpr size_t kDetailBytes = 18000;
constexpr size_t kAbsenteeBytes = 2000;  // for each of three groups
constexpr size_t kTargetBytes = 2000;
constexpr size_t kMatrixBytes = 8000;
constexpr size_t kBenchmarkBytes = 8000;
constexpr size_t kRunBytes = 2500;

constexpr size_t kMostSpanBytes = 160;
constexpr size_t kMostFactBytes = 600;
constexpr size_t kMostCommandBytes = 2000;

// More backticks than `text` has in a row.
std::string backticks_around(std::string_view text, size_t least) {
  size_t run = 0;
  for (char letter : text) {
    run = letter == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');
}

// For a table's cell, which a pipe would end even inside a code span.
std::string code_cell(std::string_view text) {
  if (text.empty()) return "";
  std::string inside;
  for (char letter : abridged(printable(text), kMostSpanBytes))
    inside.append(letter == '|' ? "\\" : "").append(1, letter);
  const std::string ticks = backticks_around(inside, 1);
  return fmt::format("{0}{1}{2}{1}{0}", ticks, ticks.size() > 1 ? " " : "", inside);
}

std::string code_block(std::string_view language, std::string_view text) {
  return fmt::format("{0}{1}\n{2}{3}{0}\n\n", backticks_around(text, 3), language, text,
                     text.ends_with('\n') ? "" : "\n");
}

std::string table_row(const std::vector<std::string>& cells) {
  return "| " + join(cells, " | ") + " |\n";
}

std::string folded(std::string_view title, std::string_view body) {
  return fmt::format("<details><summary>{}</summary>\n\n{}</details>\n\n", title, body);
}

// The first of `count` parts that fit in `most_bytes`, and a line on how many did not.
std::string as_many_as_fit(size_t count, size_t most_bytes, std::string_view noun,
                           const std::function<std::string(size_t)>& part_at) {
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    const std::string part = part_at(i);
    if (text.size() + part.size() > most_bytes) {
      return fmt::format("{}\n_Left out: {}. See `report.html`._\n\n", text,
                         counted(count - i, noun));
    }
    text += part;
  }
  return text.ends_with("\n\n") ? text : text + "\n";
}

std::string verdict_part(const Report& report) {
  const std::string_view mark = std::array{"✅", "❌", "⚠️"}.at(
      passes_in_part(report) ? kCouldNotRun : exit_status(report));
  return fmt::format("## {} {}\n\nopjury ran {}.{}\n\n", mark, headline_of(report),
                     counts_text(report.summary), report.complete ? "" : " The run is incomplete.");
}

std::string messages_part(std::string_view title, const std::vector<std::string>& messages) {
  if (messages.empty()) return "";
  return fmt::format("### {}s\n\n", title) +
         as_many_as_fit(messages.size(), kMessageBytes, "more " + lowercase(title), [&](size_t i) {
           return code_block("text", abridged(messages[i], kMostFactBytes));
         });
}

std::string call_cell(const Finding& finding) {
  return code_cell(finding.case_line.empty() ? finding.op : finding.case_line);
}

std::string finding_row(const Finding& finding) {
  const Standing standing = standing_of(finding);
  return table_row({standing == Standing::is_new ? "**new**" : std::string(standing_name(standing)),
                    code_cell(finding.id), code_cell(name_of(finding.kind)),
                    code_cell(culprit_text(finding)), call_cell(finding), grouped(finding.count)});
}

std::string finding_details(const Finding& finding) {
  // An abridged command would do harm, and only one that brings its case along is this long.
  const std::string replay = legible(finding.replay);
  std::string body = code_block("text", facts_text(finding_facts(finding), kMostFactBytes));
  if (replay.size() > kMostCommandBytes) {
    body += "_The replay command is in `report.html`._\n\n";
  } else if (!replay.empty()) {
    body += code_block("sh", replay);
  }
  const std::string title =
      abridged(printable(fmt::format("{} {} in {}", finding.id, name_of(finding.kind), finding.op)),
               kMostSpanBytes);
  return folded(markup("<code>{}</code>", title).text, body);
}

std::string findings_part(const Report& report) {
  const std::vector<const Finding*> findings = findings_by_standing(report);
  if (findings.empty()) return "";
  return "### Findings\n\n| status | id | kind | target | case | cases |\n"
         "| --- | --- | --- | --- | --- | --: |\n" +
         as_many_as_fit(findings.size(), kIndexBytes, "more finding",
                        [&](size_t i) { return finding_row(*findings[i]); }) +
         as_many_as_fit(findings.size(), kDetailBytes, "more description",
                        [&](size_t i) { return finding_details(*findings[i]); });
}

std::string absentees_part(const Absentees& group) {
  return fmt::format("### {}\n\n| id | kind | target | case |\n| --- | --- | --- | --- |\n",
                     group.title) +
         as_many_as_fit(group.findings.size(), kAbsenteeBytes, "more finding", [&](size_t i) {
           const Finding& finding = *group.findings[i];
           return table_row({code_cell(finding.id), code_cell(name_of(finding.kind)),
                             code_cell(finding.target), call_cell(finding)});
         });
}

std::string targets_part(const Report& report) {
  if (report.participants.empty()) return "";
  return "### Targets\n\n| target | version | held to | passed | failed | unsupported |\n"
         "| --- | --- | --- | --: | --: | --: |\n" +
         as_many_as_fit(report.participants.size(), kTargetBytes, "more target", [&](size_t i) {
           const Participant& target = report.participants[i];
           return table_row(
               {code_cell(target.name) + (target.is_oracle ? " (oracle)" : ""),
                code_cell(target.version),
                code_cell(target.precision +
                          (target.contract.empty() ? "" : ", " + join(target.contract, ", "))),
                grouped(target.tally.passed), grouped(target.tally.failed),
                grouped(target.tally.unsupported)});
         });
}

std::string tally_cell(const Tally& tally) {
  if (tally.failed > 0)
    return fmt::format("**✗ {}/{}**", tally.failed, tally.passed + tally.failed);
  return tally.passed > 0 ? fmt::format("✓ {}", tally.passed) : "–";
}

std::string matrix_details(const Participant& target) {
  const std::vector<std::string> dtypes = matrix_dtypes(target);
  std::string table =
      "| operator " + table_row(dtypes) + "| --- " + table_row({dtypes.size(), "--:"});
  for (const auto& [op, cells] : target.matrix) {
    std::vector<std::string> row{code_cell(op)};
    for (const std::string& dtype : dtypes)
      row.push_back(cells.contains(dtype) ? tally_cell(cells.at(dtype)) : "");
    table += table_row(row);
  }
  return folded(markup("<code>{}</code>", abridged(printable(target.name), kMostSpanBytes)).text,
                table + "\n");
}

std::string matrices_part(const Report& report) {
  std::vector<const Participant*> targets;
  for (const Participant& participant : report.participants) {
    if (!matrix_dtypes(participant).empty()) targets.push_back(&participant);
  }
  if (targets.empty()) return "";
  return "### Conformance\n\n✓ cases passed, ✗ failed/judged, – unsupported\n\n" +
         as_many_as_fit(targets.size(), kMatrixBytes, "more table",
                        [&](size_t i) { return matrix_details(*targets[i]); });
}

// Plain text in a block. Its fence counts too, since a name can make that long.
std::string bounded_block(std::string_view text, size_t most_bytes) {
  std::string block = code_block("text", abridged(text, most_bytes));
  if (block.size() <= most_bytes + kMostSpanBytes) return block;
  return code_block("text", abridged(text, most_bytes / 3));
}

std::string markdown_document(const Report& report) {
  std::string text = verdict_part(report) + messages_part("Error", run_errors(report)) +
                     messages_part("Notice", unjudged_notices(report)) +
                     messages_part("Warning", report.warnings) + findings_part(report);
  for (const Absentees& group : absentees_of(report)) text += absentees_part(group);
  text += targets_part(report) + matrices_part(report);
  if (!report.benchmarks.empty())
    text += "### Benchmarks\n\n" + bounded_block(benchmark_table(report), kBenchmarkBytes);
  return text + folded("This run",
                       bounded_block(facts_text(run_facts(report), kMostFactBytes), kRunBytes));
}

}  // namespace
}  // namespace opjury::reports::render

std::string opjury::reports::markdown_text(const Report& report) {
  return render::markdown_document(report);
}
