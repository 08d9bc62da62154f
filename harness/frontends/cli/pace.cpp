#include "harness/frontends/cli/pace.h"

#include <bit>

#include "harness/case/fill_bits.h"
#include "harness/judge/judge.h"

namespace opjury::harness {
namespace {

constexpr int64_t kCallsForEachPlace = 16;
// A call of up to this growth always runs. One of ten times as much runs one time in ten.
constexpr double kUsualGrowth = 4;
// These take a second or two.
constexpr double kLongSteps = 2000;

double extent_of(const Case& test, const std::string& name) {
  return static_cast<double>(name == kBatchAxes ? element_count(*test.find<Dims>(name))
                                                : *test.find<int64_t>(name));
}

double steps_of(const Case& test, Worker& worker) {
  judge(worker, Problem(test));
  return static_cast<double>(worker.interpreted_steps());
}

}  // namespace

std::optional<Pace> Pace::of_kernel(const CheckCases& cases, Worker& worker) {
  Pace pace(cases);
  pace.least_steps_ = steps_of(pace.least_, worker);
  if (pace.least_steps_ == 0) return std::nullopt;
  for (const std::string& name : cases.open_sizes()) {
    const double from = extent_of(pace.least_, name);
    // A size that a kernel takes in blocks costs nothing until it passes one.
    for (int64_t size = 8; size <= 32768; size *= 8) {
      const std::optional<Case> probe = cases.least_with(name, size);
      if (!probe || extent_of(*probe, name) <= from) continue;
      const double steps = steps_of(*probe, worker);
      // It gave no answer, and would give none to a larger call.
      if (steps == 0) break;
      const double added = std::max(steps / pace.least_steps_ - 1, 0.0);
      pace.slopes_[name] = std::max(pace.slopes_[name], added / (extent_of(*probe, name) - from));
      if (added >= 2) break;
    }
  }
  return pace;
}

double Pace::growth_of(const Case& test) const {
  double growth = 1;
  for (const auto& [name, slope] : slopes_)
    growth *= 1 + slope * std::max(extent_of(test, name) - extent_of(least_, name), 0.0);
  return growth;
}

int64_t Pace::call_for(uint64_t seed, int64_t place) const {
  // So that even a short run has some long grids.
  const bool is_long = place > 1 && std::has_single_bit(static_cast<uint64_t>(place));
  std::pair<double, int64_t> quickest{INFINITY, 0};
  std::pair<double, int64_t> longest{0, 0};
  for (int64_t call = place * kCallsForEachPlace; call < (place + 1) * kCallsForEachPlace; ++call) {
    const double growth = growth_of(cases_.call_at(seed, call));
    const double luck = uniform_of(fill_bits(seed, 0, call));
    if (!is_long && growth * luck <= kUsualGrowth) return call;
    if (is_long && growth * least_steps_ <= kLongSteps) longest = std::max(longest, {growth, call});
    quickest = std::min(quickest, {growth, call});
  }
  return std::max(quickest, longest).second;
}

}  // namespace opjury::harness
