// The page is whole without its scripts, which add the filters, copy buttons and heat maps.

#include "reports/render/page.h"

#include <algorithm>

#include "ops/text.h"
#include "reports/render/assets.h"
#include "reports/render/render.h"
#include "reports/status.h"
#include "reports/terminal.h"

namespace opjury::reports::render {
namespace {

constexpr size_t kMostPageFactBytes = 20000;

Markup messages_section(const std::vector<std::string>& messages) {
  Markup items;
  for (const std::string& message : messages)
    items += markup("<li class=\"code\">{}</li>\n", abridged(message, kMostPageFactBytes));
  return items.empty() ? items : markup(R"(<ul class="card messages">{}</ul>)", items);
}

Markup run_section(const Report& report) {
  const Facts facts = run_facts(report);
  return facts.empty() ? Markup{}
                       : markup(R"(<div class="card padded">{}</div>)", fact_list(facts));
}

Markup totals(const Report& report) {
  const Summary& summary = report.summary;
  Markup figures = markup("<div><dt>{}</dt><dd>{}</dd></div>",
                          summary.cases() == 1 ? "case" : "cases", grouped(summary.cases()));
  Markup shares;
  const auto add = [&](std::string_view name, int64_t count, const std::string& remark) {
    figures += markup(R"(<div class="{0}"><dt>{0}{1}</dt><dd>{2}</dd></div>)", name, remark,
                      grouped(count));
    if (count > 0) shares += markup(R"(<i class="{}" style="flex:{}"></i>)", name, count);
  };
  add("passed", summary.passed, summary.weak > 0 ? ", " + grouped(summary.weak) + " weakly" : "");
  add("failed", summary.failed, "");
  add("unsupported", summary.unsupported, "");
  figures += markup("<div><dt>{}</dt><dd>{}</dd></div>",
                    report.complete ? "time" : "time, incomplete", duration_text(summary.seconds));
  return markup(R"(<dl class="totals">{}</dl><div class="shares">{}</div>)", figures, shares);
}

std::string html_document(const Report& report) {
  const std::pair<std::string_view, Markup> sections[] = {
      {"Errors", messages_section(run_errors(report))},
      {"Unjudged", messages_section(unjudged_notices(report))},
      {"Warnings", messages_section(report.warnings)},
      {"Findings", findings_section(report)},
      {"Conformance", conformance_section(report)},
      {"Benchmarks", benchmarks_section(report)},
      {"Targets", targets_section(report)},
      {"Coverage", coverage_section(report)},
      {"Time", time_section(report)},
      {"Run", run_section(report)},
  };
  Markup links;
  Markup body;
  for (const auto& [title, content] : sections) {
    if (content.empty()) continue;
    links += markup(R"(<a href="#{}">{}</a>)", lowercase(title), title);
    body +=
        markup("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", lowercase(title), title, content);
  }
  return markup(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{0} · opjury</title>
<style>
{1}</style>
</head>
<body>
<nav aria-label="Sections"><b>opjury</b>{2}</nav>
<header>
<h1 class="{3}">{0}</h1>
<p class="code muted">{4}</p>
{5}
</header>
<main>
{6}</main>
<script>
{7}</script>
</body>
</html>
)",
                headline_of(report), Markup{kPageStyle}, links,
                passes_in_part(report)
                    ? "error"
                    : std::array{"passed", "failed", "error"}.at(exit_status(report)),
                abridged(report.command, 300), totals(report), body, Markup{kPageScript})
      .text;
}

}  // namespace

Markup fact_list(const Facts& facts) {
  Markup items;
  for (const Fact& fact : facts) {
    items += markup("<dt>{}</dt><dd{}>{}</dd>", fact.label,
                    Markup{fact.is_code ? R"( class="code")" : ""},
                    abridged(fact.text, kMostPageFactBytes));
  }
  return markup(R"(<dl class="facts">{}</dl>)", items);
}

Markup bar(double part, double whole, std::string_view style) {
  return markup(R"(<span class="bar {}"><i style="width:{:.1f}%"></i></span>)", style,
                whole > 0 ? std::clamp(100 * part / whole, 0.0, 100.0) : 0.0);
}

Markup scrolling_table(std::string_view style, std::string_view label, const Markup& head,
                       const Markup& rows) {
  return markup(R"(<div class="scroll" tabindex="0" role="group" aria-label="{}">
<table class="{}"><thead><tr>{}</tr></thead><tbody>
{}</tbody></table></div>
)",
                label, style, head, rows);
}

}  // namespace opjury::reports::render

std::string opjury::reports::html_text(const Report& report) {
  return render::html_document(report);
}
