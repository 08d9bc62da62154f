#include "reports/benchmark_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reports/table.h"
#include "reports/terminal.h"

namespace opjury::reports {

namespace {

std::string time_text(double seconds) {
  return seconds < 1e-3 ? fmt::format("{:.1f} us", seconds * 1e6)
                        : fmt::format("{:.2f} ms", seconds * 1e3);
}

std::string mean_speed_lines(const Report& report, const std::string& first,
                             const std::string& other) {
  std::map<std::string, std::vector<double>> ratios;
  for (const Benchmark& benchmark : report.benchmarks) {
    if (benchmark.seconds.contains(first) && benchmark.seconds.contains(other)) {
      ratios[benchmark.op].push_back(benchmark.seconds.at(other) / benchmark.seconds.at(first));
    }
  }
  if (ratios.empty()) return "";
  Rows rows{{printable(fmt::format("speed of {} over {}", first, other)), "cases", "geometric mean",
             "lowest"}};
  for (const auto& [op, values] : ratios) {
    double logs = 0;
    for (double ratio : values) logs += std::log(ratio);
    rows.push_back({op, std::to_string(values.size()),
                    fmt::format("{:.2f}x", std::exp(logs / static_cast<double>(values.size()))),
                    fmt::format("{:.2f}x", std::ranges::min(values))});
  }
  return table_text(rows) + "\n";
}

}  // namespace

std::string benchmark_table(const Report& report) {
  std::vector<std::string> targets;
  Rows rows{{"case"}};
  for (const Participant& participant : report.participants) {
    if (participant.is_oracle) continue;
    targets.push_back(participant.name);
    rows[0].push_back(printable(participant.name));
    if (targets.size() > 1) rows[0].emplace_back("ratio");
  }
  for (const Benchmark& benchmark : report.benchmarks) {
    const std::map<std::string, double>& seconds = benchmark.seconds;
    rows.push_back({printable(benchmark.name)});
    for (const std::string& target : targets) {
      rows.back().push_back(seconds.contains(target) ? time_text(seconds.at(target)) : "-");
      if (target == targets[0]) continue;
      const bool has_both = seconds.contains(target) && seconds.contains(targets[0]);
      rows.back().push_back(
          has_both ? fmt::format("{:.2f}x", seconds.at(target) / seconds.at(targets[0])) : "-");
    }
  }
  std::string text = table_text(rows) + "\n";
  for (size_t i = 1; i < targets.size(); ++i)
    text += mean_speed_lines(report, targets[0], targets[i]);
  return text;
}

}  // namespace opjury::reports
