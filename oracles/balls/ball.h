#pragma once

// One element of a reference. docs/bounds.md derives the rules of this folder.

#include <algorithm>
#include <cmath>

namespace opjury::balls {

// A true value, and a distance from it that no sound implementation passes. A NaN or an infinity
// that must come out has the radius 0.
struct Ball {
  double mid = 0;
  double radius = 0;

  bool is_judged() const { return radius < HUGE_VAL; }
  bool is_exact() const { return radius == 0; }
  bool is_exactly(double value) const { return radius == 0 && mid == value; }
  // Judged, and a number.
  bool is_finite() const { return largest() < HUGE_VAL; }
  bool may_be_zero() const { return std::abs(mid) <= radius; }
  double low() const { return mid - radius; }
  double high() const { return mid + radius; }
  double largest() const { return std::abs(mid) + radius; }
};

inline Ball unjudged(double mid = 0) { return {mid, HUGE_VAL}; }

// The least ball around `mid` that holds both ends.
inline Ball spanning(double mid, double one_end, double other_end) {
  if (one_end == mid && other_end == mid) return {mid};
  const double radius = std::max(std::abs(one_end - mid), std::abs(other_end - mid));
  return std::isfinite(mid + one_end + other_end) ? Ball{mid, radius} : unjudged(mid);
}

// For a choice that is in doubt.
inline Ball either(Ball chosen, Ball other) {
  if (!chosen.is_judged() || !other.is_judged()) return unjudged(chosen.mid);
  if (std::isnan(chosen.mid) || std::isnan(other.mid))
    return std::isnan(chosen.mid) == std::isnan(other.mid) ? chosen : unjudged(chosen.mid);
  return spanning(chosen.mid, std::min(chosen.low(), other.low()),
                  std::max(chosen.high(), other.high()));
}

// Of a step whose operands are not all finite and judged. A NaN goes on. One that the step makes
// depends on how it is computed.
inline Ball beyond_numbers(double value, Ball a, Ball b = {}) {
  const bool makes_nan = std::isnan(value) && !std::isnan(a.mid) && !std::isnan(b.mid);
  return a.is_judged() && b.is_judged() && !makes_nan ? Ball{value} : unjudged(value);
}

}  // namespace opjury::balls
