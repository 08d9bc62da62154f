#include "oracles/reference.h"

#include <algorithm>

namespace opjury {

Insight insight_of(const ReferenceOutput& output) {
  // A true value this far inside its bound is what doubles leave of an exact 0.
  constexpr double kNoise = 0x1p-20;
  const Values& values = output.values;
  const double underflow =
      is_integer(values.dtype) ? 0 : std::max(0x1p-120, 4 * float_format(values.dtype).smallest);
  Insight insight = Insight::zeros;
  for (size_t i = 0; i < values.reals.size() + values.integers.size(); ++i) {
    const double size = std::abs(is_integer(values.dtype) ? values.number(i) : values.reals[i]);
    const Bound bound = output.bound(i);
    if (bound.is_judged() && !(size <= bound.limit)) return Insight::clear;
    if (bound.limit > underflow)
      insight =
          std::max(insight, !bound.is_judged() || size > kNoise * bound.limit ? Insight::vague
                                                                              : Insight::cancelled);
  }
  return insight;
}

std::vector<std::string> vague_among(const std::map<std::string, Insight>& outputs) {
  const bool has_clear = std::ranges::any_of(
      outputs, [](const auto& output) { return output.second == Insight::clear; });
  std::vector<std::string> names;
  for (const auto& [name, insight] : outputs) {
    // One gradient among others may well be 0, as that of a bias before a softmax is.
    if (insight == Insight::vague || (insight == Insight::cancelled && !has_clear))
      names.push_back(name);
  }
  return names;
}

}  // namespace opjury
