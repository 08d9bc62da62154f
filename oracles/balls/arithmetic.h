#pragma once

// The elementwise rules that folds and scatters are made of too.

#include "oracles/balls/rounding.h"

namespace opjury::balls {

// Masks and counts are made of these, and no kernel regroups them into something inexact.
inline bool is_indicator(Ball ball) {
  return ball.is_exactly(0) || ball.is_exactly(1) || ball.is_exactly(-1);
}

inline Ball added(const Rounding& rounding, Ball a, Ball b) {
  constexpr double kSteps = 2;
  const double sum = a.mid + b.mid;
  if (!a.is_finite() || !b.is_finite()) return beyond_numbers(sum, a, b);
  if (!rounding.stored) return rounding.rounded(sum, a.radius + b.radius);
  if (a.is_exactly(0) || b.is_exactly(0)) return {sum, a.radius + b.radius};
  const bool is_exact =
      a.is_exact() && b.is_exact() && sum - a.mid == b.mid && sum - b.mid == a.mid;
  if (is_exact && (!rounding.may_be_regrouped || (is_indicator(a) && is_indicator(b))))
    return rounding.kept({sum});
  return rounding.rounded(
      sum, a.radius + b.radius + kSteps * rounding.unit * (a.largest() + b.largest()));
}

inline Ball multiplied(const Rounding& rounding, Ball a, Ball b) {
  constexpr double kSteps = 3;
  const double product = a.mid * b.mid;
  if (!a.is_finite() || !b.is_finite()) {
    const bool may_be_nan = (a.may_be_zero() || b.may_be_zero()) && !std::isnan(product);
    return may_be_nan ? unjudged(product) : beyond_numbers(product, a, b);
  }
  if (a.is_exactly(0) || b.is_exactly(0)) return {product};
  const double spread = std::abs(a.mid) * b.radius + a.radius * b.largest();
  if (!rounding.stored) return rounding.rounded(product, spread);
  // Below this, what a product loses may itself underflow.
  constexpr double kLeastCheckable = 0x1p-968;
  if (spread == 0 && std::abs(product) >= kLeastCheckable && rounding.holds(product) &&
      std::fma(a.mid, b.mid, -product) == 0)
    return {product};
  return rounding.rounded(product, spread + kSteps * rounding.unit * (std::abs(product) + spread));
}

inline Ball negated(Ball ball) { return {-ball.mid, ball.radius}; }

// A NaN beats every number.
inline Ball larger(Ball a, Ball b) {
  if (!a.is_judged() || !b.is_judged()) return unjudged(std::max(a.mid, b.mid));
  if (std::isnan(a.mid) || a.low() >= b.high()) return a;
  if (std::isnan(b.mid) || b.low() >= a.high()) return b;
  return spanning(std::max(a.mid, b.mid), std::max(a.low(), b.low()), std::max(a.high(), b.high()));
}

inline Ball smaller(Ball a, Ball b) { return negated(larger(negated(a), negated(b))); }

// A sum, in any order.
class BallSum {
 public:
  void add(Ball term) {
    ++terms_;
    if (term.is_finite()) [[likely]] {
      finite_ = {finite_.mid + term.mid, finite_.radius + term.radius};
      magnitude_ += term.largest();
      if (are_whole_) {
        are_whole_ = term.is_exact() && std::trunc(term.mid) == term.mid;
        are_indicators_ = are_indicators_ && is_indicator(term);
      }
    } else {
      others_ = beyond_numbers(others_.mid + term.mid, others_, term);
    }
  }

  // Each addition is rounded to `steps`.
  Ball total(const Rounding& rounding, const FloatFormat& steps) const {
    if (!others_.is_exactly(0)) return others_;
    if (!rounding.stored) return rounding.rounded(finite_.mid, finite_.radius);
    if (magnitude_ > steps.largest) return unjudged(finite_.mid);
    if (are_whole_ && magnitude_ * steps.roundoff < 1 &&
        (are_indicators_ || !rounding.may_be_regrouped))
      return rounding.kept(finite_);
    const auto count = static_cast<double>(terms_ + 1);
    const double gamma = std::expm1(count * std::max(steps.roundoff, rounding.unit));
    return rounding.rounded(
        finite_.mid, finite_.radius + gamma * magnitude_ + count * rounding.accumulator.smallest);
  }

 private:
  Ball finite_;
  Ball others_;
  double magnitude_ = 0;
  int64_t terms_ = 0;
  bool are_whole_ = true;
  bool are_indicators_ = true;
};

}  // namespace opjury::balls
