#include "harness/judge/slowness.h"

#include <algorithm>
#include <bit>

#include "harness/judge/judge.h"
#include "harness/operators/calls.h"

namespace opjury::harness {

namespace {

constexpr int64_t kLeastLargeSize = 128;
// No loop nest's time grows by more when its sizes double.
constexpr double kSteepestGrowth = 32;

// A large number in a case, and the way to divide it.
struct Scale {
  int64_t size;
  std::function<bool(Case&, int64_t divisor)> divide;
};

int64_t divided(int64_t value, int64_t divisor) { return std::max<int64_t>(value / divisor, 1); }

// A kernel that is as long as its input makes that long too, so large sizes shrink together.
bool divide_extents(Case& test, int64_t divisor) {
  for (size_t i = 0; i < extents_of(test).size(); ++i) {
    const Extent large = extents_of(test)[i];
    if (large.value >= kLeastLargeSize && !set_extent(test, large, divided(large.value, divisor)))
      return false;
  }
  return true;
}

Scale scale_of_tensors(const Case& test) {
  Scale scale{std::ssize(test.inputs), [](Case& c, int64_t divisor) {
                c.inputs.resize(divided(std::ssize(c.inputs), divisor));
                return true;
              }};
  if (test.execution.spread > scale.size) {
    scale = {test.execution.spread, [](Case& c, int64_t divisor) {
               c.execution.spread = divided(c.execution.spread, divisor);
               return true;
             }};
  }
  for (const Extent& extent : extents_of(test)) {
    if (extent.value > scale.size) scale = {extent.value, divide_extents};
  }
  return scale;
}

std::vector<int64_t*> large_attribute_values(Attributes& attrs) {
  std::vector<int64_t*> values;
  for (auto& [name, attribute] : attrs) {
    if (auto* number = std::get_if<int64_t>(&attribute)) values.push_back(number);
    if (auto* list = std::get_if<Dims>(&attribute)) {
      for (int64_t& entry : *list) values.push_back(&entry);
    }
  }
  std::erase_if(values, [](const int64_t* value) { return *value < kLeastLargeSize; });
  return values;
}

// These too shrink together, since one huge value is often valid only beside another.
Scale scale_of_attributes(Attributes attrs) {
  Scale scale{0, [](Case& c, int64_t divisor) {
                for (int64_t* value : large_attribute_values(c.attrs))
                  *value = divided(*value, divisor);
                return true;
              }};
  for (const int64_t* value : large_attribute_values(attrs))
    scale.size = std::max(scale.size, *value);
  return scale;
}

// Nothing where the result is invalid, or far more work, as a smaller step can make it.
std::optional<Case> scaled_down(const Problem& problem, const Scale& scale, int64_t divisor) {
  constexpr double kTrivialWork = 1e6;
  Case smaller = problem.test;
  smaller.out.reset();
  smaller.expect.reset();
  smaller.history.clear();
  smaller.execution.repeats = 1;
  if (!scale.divide(smaller, divisor)) return std::nullopt;
  const auto outputs = outputs_if_valid(smaller);
  const double most_work = 2 * oracle_work(problem.call, problem.outputs) + kTrivialWork;
  if (!outputs || oracle_work(smaller.actual_call(), *outputs) > most_work) return std::nullopt;
  return smaller;
}

// Whether times at doubling sizes lead to the timeout with one more doubling. Only their
// differences count, so a flat cost is no growth, and neither is a single jump.
bool leads_to(Seconds timeout, std::span<const Seconds> times) {
  // For noise, and for caches that the next size outgrows.
  constexpr double kSlack = 2;
  if (times.size() < 3) return false;
  const std::span<const Seconds> last = times.last(3);
  const Seconds earlier_rise = last[1] - last[0];
  const Seconds rise = last[2] - last[1];
  if (rise < timeout / (kSlack * kSteepestGrowth) || rise > earlier_rise * kSteepestGrowth)
    return false;
  return last[2] + kSlack * std::max(rise / earlier_rise, 2.0) * rise >= timeout;
}

bool grows_to_timeout(Worker& worker, const Problem& problem, const Scale& scale) {
  if (scale.size < kLeastLargeSize) return false;
  const Seconds timeout = worker.timeout();
  std::vector<Seconds> times;
  for (auto divisor = static_cast<int64_t>(std::bit_floor<uint64_t>(scale.size)); divisor > 1;
       divisor /= 2) {
    std::optional<Case> smaller = scaled_down(problem, scale, divisor);
    if (!smaller) continue;
    const Problem posed(std::move(*smaller));
    if (!posed.reference) continue;
    const TimeoutScope sudden(
        worker,
        times.empty() ? timeout : std::clamp(times.back() * kSteepestGrowth, timeout / 8, timeout));
    worker.take_longest_wait();
    const Verdict verdict = judge(worker, posed);
    if (verdict.failure && verdict.failure->kind <= Kind::timeout) return false;
    times.push_back(worker.take_longest_wait());
    // In so short a time, a stall of the machine looks like steep growth.
    if (leads_to(timeout, times) && times.back() < timeout / 4) {
      judge(worker, posed);
      times.back() = std::min(times.back(), worker.take_longest_wait());
    }
    if (leads_to(timeout, times)) return true;
  }
  return false;
}

}  // namespace

bool is_merely_slow(Worker& worker, const Problem& problem) {
  if (!problem.reference) return false;
  Scale larger = scale_of_tensors(problem.test);
  Scale smaller = scale_of_attributes(problem.test.attrs);
  if (smaller.size > larger.size) std::swap(larger, smaller);
  return grows_to_timeout(worker, problem, larger) || grows_to_timeout(worker, problem, smaller);
}

}  // namespace opjury::harness
