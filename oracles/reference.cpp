#include "oracles/reference.h"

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

}  // namespace opjury
