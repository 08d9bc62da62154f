#include <algorithm>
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

// False for one that an edit of the report has damaged.
bool is_whole(const Excerpt& excerpt) {
  double elements = 1;
  for (int64_t size : excerpt.extent) elements *= static_cast<double>(std::max<int64_t>(size, 0));
  const size_t count = excerpt.heat.size();
  return count > 0 && elements == static_cast<double>(count) && excerpt.expected.size() == count &&
         excerpt.actual.size() == count && excerpt.origin.size() == excerpt.extent.size();
}

// Only the data. heat_map.js draws it when the finding is opened, which keeps a long page quick.
Markup heat_map(const Finding& finding) {
  const std::optional<Excerpt>& excerpt = finding.diagnosis.excerpt;
  if (!excerpt || !is_whole(*excerpt)) return {};
  std::vector<std::string> heat;
  for (double value : excerpt->heat) heat.push_back(fmt::format("{:.2g}", value));
  return markup(
      R"(<figure class="heat-map" data-call="{}" data-output="{}" data-shape="{}" data-origin="{}" )"
      R"(data-extent="{}" data-expected="{}" data-actual="{}" data-heat="{}" )"
      R"(data-unjudged="{}" hidden></figure>)",
      finding.diagnosis.call, finding.mismatch ? finding.mismatch->output : 0,
      list_text(excerpt->shape), list_text(excerpt->origin), list_text(excerpt->extent),
      join(excerpt->expected, ";"), join(excerpt->actual, ";"), join(heat, ";"),
      list_text(excerpt->unjudged));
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

Markup absentees_card(const Absentees& group) {
  Markup items;
  for (const Finding* finding : group.findings) {
    items +=
        markup(R"(<dt><code>{}</code></dt><dd>{} in {} on {} <span class="muted">· {}</span></dd>)",
               finding->id, name_of(finding->kind), finding->op, finding->target,
               finding->known_reason.empty() ? finding->case_line : finding->known_reason);
  }
  return markup(R"(<div class="card padded absentees"><h3>{}</h3><dl class="facts">{}</dl></div>)",
                group.title, items);
}

}  // namespace

Markup findings_section(const Report& report) {
  Markup cards;
  for (const Finding* finding : findings_by_standing(report))
    cards += finding_card(*finding, cards.empty());
  if (!cards.empty()) cards.text.insert(0, kFilters);
  for (const Absentees& group : absentees_of(report)) cards += absentees_card(group);
  return cards;
}

}  // namespace opjury::reports::render
