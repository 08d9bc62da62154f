#include "harness/judge/slowness.h"

#include <algorithm>

#include "harness/judge/judge.h"
#include "harness/operators/calls.h"

namespace opjury::harness {

namespace {

constexpr int64_t kLeastLargeSize = 128;
// Sizes double, so even a cubic time cannot step over this share of the timeout.
constexpr double kNoticeableShare = 1.0 / 32;

// What is largest in a case, and the way to give it another size.
struct Scale {
  int64_t size;
  std::function<bool(Case&, int64_t)> set;
};

Scale scale_of(const Case& test) {
  Scale scale{std::ssize(test.inputs), [](Case& c, int64_t count) {
                c.inputs.resize(count);
                return true;
              }};
  if (test.execution.spread > scale.size) {
    scale = {test.execution.spread, [](Case& c, int64_t spread) {
               c.execution.spread = spread;
               return true;
             }};
  }
  // A kernel that is as long as its input makes that long too, so equal sizes shrink together.
  for (const Extent& extent : extents_of(test)) {
    if (extent.value <= scale.size) continue;
    scale = {extent.value, [whole = extent.value](Case& c, int64_t size) {
               for (size_t i = 0; i < extents_of(c).size(); ++i) {
                 const Extent large = extents_of(c)[i];
                 if (large.value >= kLeastLargeSize &&
                     !set_extent(c, large, std::max<int64_t>(large.value / (whole / size), 1)))
                   return false;
               }
               return true;
             }};
  }
  return scale;
}

}  // namespace

bool is_merely_slow(Worker& worker, const Problem& problem) {
  if (!problem.reference) return false;
  const Scale scale = scale_of(problem.test);
  const Seconds noticeable = worker.timeout() * kNoticeableShare;
  Seconds last{0};
  for (int64_t size = 4; scale.size >= kLeastLargeSize && 2 * size <= scale.size; size *= 2) {
    Case smaller = problem.test;
    smaller.out.reset();
    smaller.expect.reset();
    smaller.history.clear();
    if (!scale.set(smaller, size)) return false;
    const Problem posed(std::move(smaller));
    if (!posed.reference) continue;
    const TimeoutScope sudden(worker, std::max(2 * noticeable, last / kNoticeableShare));
    const Seconds before = worker.waited();
    const Verdict verdict = judge(worker, posed);
    if (verdict.failure && verdict.failure->kind == Kind::timeout) return false;
    last = worker.waited() - before;
    if (last > noticeable) return true;
  }
  return false;
}

}  // namespace opjury::harness
