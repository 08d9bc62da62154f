// The targets' counts, and their conformance matrices.

#include "ops/dtype.h"
#include "ops/text.h"
#include "reports/render/page.h"
#include "reports/terminal.h"

namespace opjury::reports::render {
namespace {

std::string_view tally_style(const Tally& tally) {
  return tally.failed > 0 ? "failed" : tally.passed > 0 ? "passed" : "unsupported";
}

std::string tally_mark(const Tally& tally) {
  if (tally.failed > 0) return fmt::format("✗ {}/{}", tally.failed, tally.passed + tally.failed);
  if (tally.passed == 0) return fmt::format("○ {}", tally.unsupported);
  return fmt::format("✓ {}{}", tally.passed, tally.unsupported > 0 ? "*" : "");
}

Markup matrix_cell(const std::string& target, const std::string& op, const Tally& tally) {
  const Markup mark = tally.failed == 0
                          ? markup("{}", tally_mark(tally))
                          : markup(R"(<a href="#findings" data-target="{}" data-op="{}">{}</a>)",
                                   target, op, tally_mark(tally));
  return markup(R"(<td class="{}" title="{}">{}</td>)", tally_style(tally), tally_text(tally),
                mark);
}

Markup dtype_table(const Participant& target) {
  const std::vector<std::string> dtypes = matrix_dtypes(target);
  Markup head{"<td></td>"};
  for (const std::string& dtype : dtypes) head += markup("<th>{}</th>", dtype);
  Markup rows;
  for (const auto& [op, cells] : target.matrix) {
    Markup row;
    for (const std::string& dtype : dtypes) {
      row += cells.contains(dtype) ? matrix_cell(target.name, op, cells.at(dtype))
                                   : Markup{"<td></td>"};
    }
    rows += markup("<tr><th scope=\"row\">{}</th>{}</tr>\n", op, row);
  }
  return scrolling_table("matrix", "Operators by dtype", head, rows);
}

Markup feature_list(const Participant& target) {
  Markup rows;
  for (const auto& [op, cells] : target.matrix) {
    Markup chips;
    for (const auto& [feature, tally] : cells) {
      if (parse_dtype(feature)) continue;
      chips += markup(R"(<span class="chip {}" title="{}">{} {}</span>)", tally_style(tally),
                      tally_text(tally), feature, tally_mark(tally));
    }
    rows += markup("<dt>{}</dt><dd class=\"chips\">{}</dd>\n", op, chips);
  }
  return markup(R"(<details><summary>By feature</summary><dl class="facts">{}</dl></details>)",
                rows);
}

Markup target_row(const Participant& target) {
  std::vector<std::string> notes{target.is_oracle ? "oracle" : "", target.version,
                                 target.precision == "strict" ? "" : "held to " + target.precision,
                                 target.variants.size() > 1 ? join(target.variants, ", ") : ""};
  std::erase(notes, "");
  const Tally& tally = target.tally;
  return markup(R"(<tr><th scope="row">{} <span class="muted">{}</span></th>)"
                "<td>{}</td><td>{}</td><td>{}</td></tr>\n",
                target.name, join(notes, " · "), grouped(tally.passed), grouped(tally.failed),
                grouped(tally.unsupported));
}

Markup refusals(const Participant& target, bool is_open) {
  Markup items;
  for (const auto& [reason, count] : target.unsupported_reasons)
    items += markup("<dt>{}</dt><dd>{}</dd>\n", counted(count, "case"), abridged(reason, 2000));
  if (items.empty()) return {};
  return markup(
      R"(<details{}><summary>What {} does not support</summary><dl class="facts">{}</dl></details>)",
      is_open ? " open" : "", target.name, items);
}

Markup answers_row(const std::string& op, const std::string& step, const AnswerCounts& counts) {
  std::vector<std::string> skips;
  for (const auto& [kind, count] : counts.skipped) skips.push_back(grouped(count) + " " + kind);
  Markup cells;
  for (int64_t count : {counts.passed, counts.failed + counts.failed_invalid, counts.rejected,
                        counts.weak, counts.rewritten, counts.unjudged_elements})
    cells += markup("<td>{}</td>", grouped(count));
  return markup("<tr><th>{} <small>{}</small></th>{}<td>{}</td></tr>\n", op, step, cells,
                join(skips, ", "));
}

Markup answers(const Participant& target) {
  Markup rows;
  for (const auto& [op, counts] : target.operators) {
    if (counts.inference != AnswerCounts{}) rows += answers_row(op, "inference", counts.inference);
    for (const auto& [variant, runs] : counts.runs) rows += answers_row(op, variant, runs);
  }
  if (rows.empty() || target.is_oracle) return {};
  Markup facts;
  for (const auto& [label, text] : answer_details(target))
    facts += markup("<dt>{}</dt><dd>{}</dd>\n", label, text);
  const Markup head{
      "<th>operator</th><th>passed</th><th>failed</th><th>rejected</th><th>weak</"
      "th><th>rewritten</th><th>unjudged elements</th><th>skipped</th>"};
  return markup(
      R"(<details><summary>How {} answered</summary><dl class="facts">{}</dl>{}</details>)",
      target.name, facts, scrolling_table("counts", "Answers by operator", head, rows));
}

}  // namespace

Markup conformance_section(const Report& report) {
  Markup cards;
  for (const Participant& target : report.participants) {
    if (target.matrix.empty()) continue;
    cards += markup(R"(<div class="card padded"><h3>{}</h3>{}{}</div>)", target.name,
                    dtype_table(target), feature_list(target));
  }
  if (cards.empty()) return {};
  return markup(R"(<p class="chips"><span class="chip passed">✓ cases passed</span>
<span class="chip passed">✓* and some were unsupported</span>
<span class="chip failed">✗ failed/judged</span>
<span class="chip unsupported">○ all unsupported</span></p>
{})",
                cards);
}

Markup targets_section(const Report& report) {
  const bool judged_nothing = report.summary.passed + report.summary.failed == 0;
  Markup rows;
  Markup reasons;
  for (const Participant& target : report.participants) {
    rows += target_row(target);
    reasons += refusals(target, judged_nothing);
    reasons += answers(target);
  }
  if (rows.empty()) return {};
  const Markup head{"<th>target</th><th>passed</th><th>failed</th><th>unsupported</th>"};
  return markup(R"(<div class="card padded">{}{}</div>)",
                scrolling_table("counts", "Cases by target", head, rows), reasons);
}

}  // namespace opjury::reports::render
