#include <nlohmann/json.hpp>

#include "ops/text.h"
#include "reports/json.h"
#include "reports/render/page.h"
#include "reports/terminal.h"

namespace opjury::reports::render {
namespace {

constexpr size_t kMostCaseBytes = 6000;

// findings.js fills the lists in, and shows the form.
constexpr const char* kFilters = R"(<form id="filters" role="search" hidden>
<input type="search" name="text" placeholder="Filter by any text" aria-label="Filter by any text">
<select name="target" aria-label="Target"><option value="">All targets</option></select>
<select name="op" aria-label="Operator"><option value="">All operators</option></select>
<select name="kind" aria-label="Kind"><option value="">All kinds</option></select>
<select name="status" aria-label="Status"><option value="">Any status</option></select>
<button type="reset">Clear</button>
<output></output>
</form>
)";

// Only the data. heat_map.js draws it when the finding is opened, which keeps a long page quick.
Markup heat_map(const Finding& finding) {
  const std::optional<Excerpt>& excerpt = finding.diagnosis.excerpt;
  if (!excerpt) return {};
  std::vector<std::string> heat;
  for (double value : excerpt->heat) heat.push_back(fmt::format("{:.2g}", value));
  return markup(
      R"(<figure class="heat-map" data-output="{}" data-shape="{}" data-origin="{}" )"
      R"(data-extent="{}" data-expected="{}" data-actual="{}" data-heat="{}" hidden></figure>)",
      finding.mismatch ? finding.mismatch->output : 0, list_text(excerpt->shape),
      list_text(excerpt->origin), list_text(excerpt->extent), join(excerpt->expected, ";"),
      join(excerpt->actual, ";"), join(heat, ";"));
}

Markup command_box(std::string_view label, const std::string& command) {
  if (command.empty()) return {};
  return markup(R"(<div class="command"><span>{}</span><code>{}</code></div>)", label, command);
}

Markup whole_case(const Finding& finding) {
  const Json test = Json::parse(finding.case_json, nullptr, false);
  if (test.is_discarded()) return {};
  return markup(R"(<details><summary>The whole case</summary><pre>{}</pre>{}</details>)",
                abridged(readable_text(test), kMostCaseBytes),
                command_box("Original", finding.regenerate));
}

Markup finding_card(const Finding& finding, bool is_open) {
  return markup(
      R"(<details class="card finding" id="finding-{0}" data-status="{1}" data-kind="{2}" )"
      R"(data-op="{3}" data-target="{4}"{5}>
<summary><span class="status {1}">{1}</span>
<span class="title"><b>{2}</b> in <b>{3}</b> on {6}</span>
<span class="muted">{7} · <code>{0}</code></span>
<code class="call">{8}</code></summary>
<div class="body">{9}
{10}
{11}
{12}</div></details>
)",
      finding.id, standing_name(standing_of(finding)), name_of(finding.kind), finding.op,
      finding.target, is_open ? " open" : "", culprit_text(finding), counted(finding.count, "case"),
      abridged(finding.case_line, 300), fact_list(finding_facts(finding)), heat_map(finding),
      command_box("Replay", finding.replay), whole_case(finding));
}

}  // namespace

Markup findings_section(const Report& report) {
  Markup cards;
  for (const Finding* finding : findings_by_standing(report))
    cards += finding_card(*finding, cards.empty());
  return cards.empty() ? cards : markup("{}{}", Markup{kFilters}, cards);
}

}  // namespace opjury::reports::render
