#include <algorithm>

#include "reports/render/page.h"
#include "reports/terminal.h"

namespace opjury::reports::render {
namespace {

// At most four characters, so that the columns stay narrow.
std::string rough_count(int64_t count) {
  if (count >= 1'000'000) return fmt::format("{}M", count / 1'000'000);
  return count >= 1000 ? fmt::format("{}k", count / 1000) : std::to_string(count);
}

Markup pair_cell(int64_t count) {
  if (count == FeaturePairs::kExclusive) return {"<td>·</td>"};
  const std::string_view style = count == 0 ? "missed" : count < 10 ? "few" : "many";
  return markup(R"(<td class="{}">{}</td>)", style, rough_count(count));
}

Markup operator_coverage(const std::string& op, const FeaturePairs& pairs) {
  const size_t size = std::min(pairs.features.size(), pairs.counts.size());
  Markup head{"<td></td>"};
  Markup rows;
  Markup missed;
  int64_t possible = 0;
  int64_t exercised = 0;
  for (size_t i = 0; i < size; ++i) {
    Markup row;
    for (size_t j = 0; j <= i && j < pairs.counts[i].size(); ++j) {
      const int64_t count = pairs.counts[i][j];
      row += pair_cell(count);
      if (j == i || count == FeaturePairs::kExclusive) continue;
      ++possible;
      if (count > 0) {
        ++exercised;
      } else {
        missed += markup(R"(<span class="chip missed">{} + {}</span>)", pairs.features[j],
                         pairs.features[i]);
      }
    }
    head += markup("<th><span>{}</span></th>", pairs.features[i]);
    rows += markup("<tr><th scope=\"row\">{}</th>{}</tr>\n", pairs.features[i], row);
  }
  if (!missed.empty()) {
    missed =
        markup(R"(<details><summary>{} not exercised</summary><p class="chips">{}</p></details>)",
               counted(possible - exercised, "pair"), missed);
  }
  return markup(R"(<details class="coverage"><summary class="bar-row"><span>{}</span>{}
<span>{} of {}</span></summary>{}{}</details>
)",
                op, bar(static_cast<double>(exercised), static_cast<double>(possible), "track"),
                grouped(exercised), counted(possible, "pair"),
                scrolling_table("pairs", "Pairs of features of " + op, head, rows), missed);
}

}  // namespace

Markup coverage_section(const Report& report) {
  Markup operators;
  for (const auto& [op, pairs] : report.coverage) operators += operator_coverage(op, pairs);
  if (operators.empty()) return {};
  return markup(R"(<p class="muted">The pairs of features that judged cases had. Open an operator
for its counts; a dot marks two features that no call can have at once.</p>
<div class="card padded">{}</div>)",
                operators);
}

}  // namespace opjury::reports::render
