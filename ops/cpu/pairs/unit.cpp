#include "ops/cpu/pairs/unit.h"

namespace opjury::ops::cpu {

std::span<const PairUnit> available_pair_units() {
  static const std::vector<PairUnit> units = [] {
    std::vector<PairUnit> found = hardware_pair_units();
    std::ranges::move(model_pair_units(), std::back_inserter(found));
    return found;
  }();
  return units;
}

}  // namespace opjury::ops::cpu
