// Bar charts: the benchmarks, and where the run's time went.

#include <algorithm>

#include "reports/benchmark_table.h"
#include "reports/render/page.h"

namespace opjury::reports::render {
namespace {

struct TimeBar {
  std::string label;
  double seconds;
  std::string style;
  std::string remark;
};

Markup bar_chart(const std::vector<TimeBar>& bars) {
  double longest = 0;
  for (const TimeBar& row : bars) longest = std::max(longest, row.seconds);
  Markup rows;
  for (const TimeBar& row : bars) {
    rows += markup(R"(<div class="bar-row"><span>{}</span>{}
<span>{} <span class="muted">{}</span></span></div>
)",
                   row.label, bar(row.seconds, longest, row.style), duration_text(row.seconds),
                   row.remark);
  }
  return rows;
}

Markup benchmark_chart(const Benchmark& benchmark, const std::vector<Participant>& targets) {
  constexpr size_t kColours = 4;
  std::vector<TimeBar> bars;
  for (size_t i = 0; i < targets.size(); ++i) {
    const std::string& name = targets[i].name;
    if (!benchmark.seconds.contains(name)) continue;
    TimeBar row{name, benchmark.seconds.at(name), fmt::format("series-{}", i % kColours)};
    if (benchmark.variants.contains(name) && targets[i].variants.size() > 1)
      row.label += " (" + benchmark.variants.at(name) + ")";
    if (!bars.empty()) row.remark = fmt::format("· {:.2f}× ", row.seconds / bars[0].seconds);
    if (benchmark.first_call_seconds.contains(name))
      row.remark += "· first " + duration_text(benchmark.first_call_seconds.at(name));
    bars.push_back(row);
  }
  if (benchmark.peak_seconds)
    bars.push_back({"at the " + benchmark.peak + " peak", *benchmark.peak_seconds, "peak"});
  Markup chart = bar_chart(bars);
  if (!benchmark.caveat.empty()) chart += markup(R"(<p class="muted">{}</p>)", benchmark.caveat);
  return markup(R"(<div class="benchmark"><h3>{} <span class="muted">{} {}</span></h3>{}</div>)",
                benchmark.name, benchmark.op, benchmark.dtype, chart);
}

}  // namespace

Markup benchmarks_section(const Report& report) {
  const std::vector<Participant> targets = timed_targets(report);
  Markup charts;
  for (const Benchmark& benchmark : report.benchmarks)
    charts += benchmark_chart(benchmark, targets);
  if (charts.empty()) return {};
  return markup(R"(<p class="muted">Median times; shorter is faster. Each case has its own scale,
and ratios are to its first bar. “First” is the first call, with its preparation.</p>
<div class="card padded">{}
<details><summary>As a table, with means</summary><pre tabindex="0" class="scroll">{}</pre></details>
</div>)",
                charts, benchmark_table(report));
}

Markup time_section(const Report& report) {
  std::vector<TimeBar> bars;
  for (const Participant& target : report.participants) {
    if (target.seconds > 0)
      bars.push_back(
          {(target.is_oracle ? "oracle " : "target ") + target.name, target.seconds, "series-0"});
  }
  for (const auto& [stage, seconds] : report.stage_seconds) {
    if (seconds > 0) bars.push_back({stage, seconds, "series-1"});
  }
  if (bars.empty()) return {};
  std::ranges::sort(bars, std::greater(), &TimeBar::seconds);
  double total = 0;
  for (const TimeBar& row : bars) total += row.seconds;
  for (TimeBar& row : bars) row.remark = fmt::format("· {:.0f}%", 100 * row.seconds / total);
  return markup(R"(<p class="muted">By target, and by stage of opjury's own work, summed over the
jobs.</p><div class="card padded">{}</div>)",
                bar_chart(bars));
}

}  // namespace opjury::reports::render
