#include "ops/cpu/pairs/unit.h"

namespace opjury::ops::cpu {

Fetching::Fetching(Address start, int64_t rows, int64_t pitch, int64_t length, int64_t segments)
    : next_(start.bytes),
      row_lines_(divide_up(length * size_of(start.dtype), kCacheLineBytes)),
      gap_bytes_(pitch * size_of(start.dtype) - row_lines_ * kCacheLineBytes),
      lines_left_(row_lines_),
      rows_left_(rows),
      step_lines_(
          std::min<int64_t>(16, divide_up(rows * row_lines_, std::max<int64_t>(segments, 1)))) {}

std::span<const PairUnit> available_pair_units() {
  static const std::vector<PairUnit> units = [] {
    std::vector<PairUnit> found = hardware_pair_units();
    std::ranges::move(model_pair_units(), std::back_inserter(found));
    return found;
  }();
  return units;
}

}  // namespace opjury::ops::cpu
