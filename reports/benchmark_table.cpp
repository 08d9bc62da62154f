#include "reports/benchmark_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "ops/text.h"
#include "reports/table.h"
#include "reports/terminal.h"

namespace opjury::reports {

namespace {

using TimesByTarget = std::map<std::string, double>;

std::string time_text(double seconds) {
  return seconds < 1e-3 ? fmt::format("{:.1f} us", seconds * 1e6)
                        : fmt::format("{:.2f} ms", seconds * 1e3);
}
std::string ratio_text(double ratio) { return fmt::format("{:.2f}x", ratio); }
std::string share_text(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string cell(std::optional<double> value, std::string (*text)(double)) {
  return value ? text(*value) : "-";
}

std::optional<double> time_of(const TimesByTarget& times, const std::string& target) {
  const auto found = times.find(target);
  return found == times.end() ? std::nullopt : std::optional(found->second);
}

std::optional<double> quotient(std::optional<double> a, std::optional<double> b) {
  return a > 0 && b > 0 ? std::optional(a.value_or(0) / b.value_or(1)) : std::nullopt;
}

// How many times as fast as `other` the first target is.
std::optional<double> lead_over(const TimesByTarget& times, const std::string& first,
                                const std::string& other) {
  return quotient(time_of(times, other), time_of(times, first));
}

std::optional<double> share_of_peak(const Benchmark& benchmark, const std::string& target) {
  return quotient(benchmark.peak_seconds, time_of(benchmark.seconds, target));
}

// One figure of each case that has it.
class Figures {
 public:
  void add(std::optional<double> value) {
    if (value) values_.push_back(*value);
  }
  size_t size() const { return values_.size(); }

  // "1.09x (0.95x)"
  std::string mean_and_lowest(std::string (*text)(double)) const {
    if (values_.empty()) return "-";
    double logs = 0;
    for (double value : values_) logs += std::log(value);
    return fmt::format("{} ({})", text(std::exp(logs / static_cast<double>(size()))),
                       text(std::ranges::min(values_)));
  }

 private:
  std::vector<double> values_;
};

// " in bf16", or nothing where all cases have one dtype.
std::string dtype_suffix(const Benchmark& benchmark, bool has_several) {
  return has_several && !benchmark.dtype.empty() ? " in " + benchmark.dtype : "";
}

bool has_several_dtypes(const Report& report) {
  return std::ranges::adjacent_find(report.benchmarks, std::not_equal_to(), &Benchmark::dtype) !=
         report.benchmarks.end();
}

// Some variants round more than others, so a time means little without its variant.
std::string variants_line(const Report& report, const std::string& target) {
  std::map<std::string, int64_t> cases;
  for (const Benchmark& benchmark : report.benchmarks) {
    const auto variant = benchmark.variants.find(target);
    if (variant != benchmark.variants.end()) ++cases[variant->second];
  }
  std::vector<std::string> parts;
  for (const auto& [variant, count] : cases) {
    if (variant != "default")
      parts.push_back(fmt::format("{} ({})", printable(variant), counted(count, "case")));
  }
  if (parts.empty()) return "";
  return fmt::format("fastest variant of {}: {}\n", printable(target), join(parts, ", "));
}

std::string caveat_lines(const Report& report) {
  std::set<std::string> seen{""};
  std::string text;
  for (const Benchmark& benchmark : report.benchmarks) {
    if (seen.insert(benchmark.caveat).second) text += printable(benchmark.caveat) + "\n\n";
  }
  return text;
}

// Only cases that both targets ran count, so that every column is of the same cases.
std::string means_table(const Report& report, const std::string& first, const std::string& other) {
  struct Family {
    Figures speeds, first_shares, other_shares, first_calls;
  };
  std::map<std::string, Family> families;
  const bool names_dtypes = has_several_dtypes(report);
  for (const Benchmark& benchmark : report.benchmarks) {
    const std::optional<double> speed = lead_over(benchmark.seconds, first, other);
    if (!speed) continue;
    Family& family = families[(benchmark.family.empty() ? benchmark.op : benchmark.family) +
                              dtype_suffix(benchmark, names_dtypes)];
    family.speeds.add(speed);
    family.first_shares.add(share_of_peak(benchmark, first));
    family.other_shares.add(share_of_peak(benchmark, other));
    family.first_calls.add(lead_over(benchmark.first_call_seconds, first, other));
  }
  if (families.empty()) return "";
  Rows rows{{"", "cases", "speed", "first call", printable(first) + " of peak",
             printable(other) + " of peak"}};
  for (const auto& [name, family] : families) {
    rows.push_back({printable(name), std::to_string(family.speeds.size()),
                    family.speeds.mean_and_lowest(ratio_text),
                    family.first_calls.mean_and_lowest(ratio_text),
                    family.first_shares.mean_and_lowest(share_text),
                    family.other_shares.mean_and_lowest(share_text)});
  }
  return fmt::format("{} over {}: geometric mean (lowest)\n{}\n", printable(first),
                     printable(other), table_text(rows));
}

}  // namespace

std::vector<Participant> timed_targets(const Report& report) {
  std::vector<Participant> targets = report.participants;
  std::erase_if(targets, [](const Participant& target) { return target.is_oracle; });
  for (const Benchmark& benchmark : report.benchmarks) {
    for (const auto& [name, seconds] : benchmark.seconds) {
      if (std::ranges::count(targets, name, &Participant::name) == 0) targets.push_back({name});
    }
  }
  return targets;
}

std::string benchmark_table(const Report& report) {
  std::vector<std::string> targets;
  Rows rows{{"case", "peak"}};
  for (const Participant& participant : timed_targets(report)) {
    targets.push_back(participant.name);
    rows[0].insert(rows[0].end(), {printable(participant.name), "of peak", "first call"});
    if (targets.size() > 1) rows[0].emplace_back("ratio");
  }
  const bool names_dtypes = has_several_dtypes(report);
  for (const Benchmark& benchmark : report.benchmarks) {
    std::vector<std::string> row{printable(benchmark.name + dtype_suffix(benchmark, names_dtypes)),
                                 benchmark.peak.empty() ? "-" : printable(benchmark.peak)};
    for (const std::string& target : targets) {
      row.push_back(cell(time_of(benchmark.seconds, target), time_text));
      row.push_back(cell(share_of_peak(benchmark, target), share_text));
      row.push_back(cell(time_of(benchmark.first_call_seconds, target), time_text));
      if (target != targets[0])
        row.push_back(cell(lead_over(benchmark.seconds, targets[0], target), ratio_text));
    }
    rows.push_back(std::move(row));
  }
  std::string text = caveat_lines(report) + table_text(rows);
  for (const std::string& target : targets) text += variants_line(report, target);
  text += "\n";
  for (size_t i = 1; i < targets.size(); ++i) text += means_table(report, targets[0], targets[i]);
  return text;
}

}  // namespace opjury::reports
