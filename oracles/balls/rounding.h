#pragma once

#include "oracles/balls/ball.h"
#include "oracles/values.h"

namespace opjury::balls {

// What one step may lose: its own error in the accumulator, then a rounding to its dtype.
struct Rounding {
  DType dtype;
  // Nothing for an integer dtype.
  std::optional<FloatFormat> stored;
  FloatFormat accumulator;
  // The relative error of one operation, that of our own doubles included.
  double unit = accumulator.roundoff + float_format(DType::f64).roundoff;
  // Later arithmetic uses the result. A kernel may then regroup the two steps, so a sum that
  // happens to be exact here need not be there.
  bool may_be_regrouped = false;
  // Only a softmax uses the result, to which a huge negative number is as good as -inf.
  bool may_sink = false;

  // The relative error that this many operations can pile up.
  double gamma(double steps) const { return std::expm1(steps * unit); }

  // For a step that is within `error` of `value` before it rounds.
  Ball rounded(double value, double error) const {
    if (!stored) return whole(value, error);
    const Ball ball{value, error + stored->roundoff * (std::abs(value) + error) + stored->smallest};
    if (ball.largest() <= stored->largest) return ball;
    // It keeps its high end, and reaches so far down that a row in which it counts is not judged.
    const bool sinks = may_sink && ball.is_finite() && ball.high() < -stored->largest / 2;
    return sinks ? Ball{value - stored->largest, ball.radius + stored->largest} : unjudged(value);
  }

  bool holds(double value) const {
    return !stored || (std::abs(value) <= stored->largest && round_to(dtype, value) == value &&
                       (value == 0 || std::abs(value) >= stored->smallest));
  }

  // The same for a step that makes no error of its own.
  Ball kept(Ball ball) const {
    if (!ball.is_finite()) return stored ? ball : unjudged();
    return stored && ball.is_exact() && holds(ball.mid) ? ball : rounded(ball.mid, ball.radius);
  }

  // An integer, wrapped as its dtype does.
  Ball wrapped(int64_t value) const {
    const auto [lowest, highest] = integer_range(dtype);
    if (dtype == DType::boolean) return {value != 0 ? 1.0 : 0.0};
    if (dtype != DType::i64)
      value = ((value & (highest - lowest)) - lowest) % (highest - lowest + 1) + lowest;
    const auto number = static_cast<double>(value);
    return {number, std::abs(number) < kExactIntegers ? 0 : std::abs(number) * 0x1p-52};
  }

  // The same arithmetic without the last rounding.
  Rounding in_accumulator() const {
    Rounding wide = *this;
    if (stored && size_of(dtype) < size_of(DType::f32)) {
      wide.dtype = DType::f32;
      wide.stored = accumulator;
    }
    return wide;
  }

  static constexpr double kExactIntegers = 0x1p53;

 private:
  Ball whole(double value, double error) const {
    if (error == 0 && std::abs(value) < kExactIntegers) return wrapped(std::llrint(value));
    if (dtype == DType::boolean) return {value != 0 ? 1.0 : 0.0, std::abs(value) > error ? 0.0 : 1};
    const auto [lowest, highest] = integer_range(dtype);
    const bool fits = value >= static_cast<double>(lowest) && value <= static_cast<double>(highest);
    return fits ? Ball{value, std::floor(error + std::abs(value) * 0x1p-52)} : unjudged();
  }
};

}  // namespace opjury::balls
