#pragma once

#include <optional>

#include "harness/support/stopwatch.h"

namespace opjury::harness {

// How a run spends its time. One without a time has no deadlines.
class Schedule {
 public:
  // `used` of the time went before the first case.
  explicit Schedule(std::optional<Seconds> time, Seconds used = {}) : time_(time) {
    if (!time) return;
    // A run may be 10% or 5 s late. The rest of that is for writing the report.
    const Seconds grace = 0.6 * std::max(*time / 10, Seconds(5));
    // A slow start must leave the cases some of the time.
    last_case_ = Deadline(std::max(*time - used, *time / 2));
    last_call_ = std::max(Deadline(*time - used + grace), last_case_ + Seconds(1));
  }

  bool is_timed() const { return time_.has_value(); }
  Seconds time() const { return time_.value(); }
  // No case is begun after the first, and no target is asked anything after the second.
  Deadline last_case() const { return last_case_; }
  Deadline last_call() const { return last_call_; }

  Deadline next_stage() const { return last_case_.has_passed() ? last_call_ : last_case_; }

  // While cases are judged, shrinking gets half of the time. Half of that is held back at first,
  // for faults that are found late.
  bool may_shrink(Seconds spent) const {
    if (last_case_.has_passed()) return !last_call_.has_passed();
    return spent < time() / 2 - last_case_.remaining() / 4;
  }
  // After this, a failure lets others go first.
  Seconds slice() const { return std::max(time() / 30, Seconds(1.5)); }

 private:
  std::optional<Seconds> time_;
  Deadline last_case_;
  Deadline last_call_;
};

}  // namespace opjury::harness
