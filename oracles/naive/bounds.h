#pragma once

// Error bounds from the standard model of rounding. docs/reference/verdicts.md derives them.

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "ops/call.h"
#include "oracles/reference.h"

namespace opjury::naive {

// What a correct implementation may compute in: the widest of its inputs' accumulators, then one
// rounding to the output's dtype.
class Arithmetic {
 public:
  Arithmetic(std::span<const Values> inputs, DType output);

  const FloatFormat& accumulator() const { return accumulator_; }
  // The relative error of one step, the oracle's own in double precision included.
  double roundoff() const { return roundoff_; }
  // That of the last rounding, to a float output.
  double stored_roundoff() const { return float_format(output_).roundoff; }
  // The relative error that this many steps can pile up.
  double gamma(double steps) const;
  // The absolute error that this many steps can pile up by underflow.
  double underflow(double steps) const { return steps * accumulator_.smallest; }
  // The bound on `value` where the accumulator is within `error` of it. For an integer output it is
  // counted from the nearest integer, and is 0 unless the error can reach a half.
  Bound rounded(double value, double error) const;
  // The bound on `value` where the accumulator holds it exactly.
  Bound exact(double value) const;

 private:
  DType output_;
  FloatFormat accumulator_;
  double roundoff_;
};

struct Truth {
  double value;
  Bound bound;
};

// A sum, and what bounds its error in any order of summation.
class Sum {
 public:
  Sum() = default;
  // Of finite terms that were added up elsewhere.
  Sum(double value, double magnitude, int64_t terms)
      : value_(value), magnitude_(magnitude), terms_(terms) {}

  void add(double term) { add_product(term, 1); }
  void add_product(double a, double b) {
    const double term = a * b;
    if (std::isfinite(term) || (std::isfinite(a) && std::isfinite(b))) [[likely]] {
      value_ += term;
      magnitude_ += std::abs(term);
      terms_ += static_cast<int>(std::min(std::abs(a), std::abs(b)) > 0);  // adding zero is exact
    } else {
      non_finite_ += term;
    }
  }

  // With `whole_terms`, a sum that fits the accumulator's significand is exact.
  // These work on a copy: a sum whose address is taken would be kept in memory while it grows.
  Truth total(const Arithmetic& arithmetic, bool whole_terms) const {
    return Sum(*this).unscaled(arithmetic, whole_terms);
  }
  Truth average(const Arithmetic& arithmetic, double divisor) const {
    return Sum(*this).scaled(arithmetic, divisor, kScalingSteps);
  }

 private:
  // An average may scale by a reciprocal, which rounds twice, along each of up to three axes.
  static constexpr double kScalingSteps = 6;

  Truth unscaled(const Arithmetic& arithmetic, bool whole_terms) const;
  Truth scaled(const Arithmetic& arithmetic, double divisor, double extra_steps) const;
  // The largest partial sum that any order can reach: all the terms of one sign.
  double largest_partial() const { return magnitude_ / 2 + std::abs(value_) / 2; }

  double value_ = 0;
  double magnitude_ = 0;
  double non_finite_ = 0;
  int64_t terms_ = 0;
};

// Whether every finite value is a whole number.
bool are_whole(std::span<const Values> inputs);

// A kernel may take a value that a stride of 0 repeats out of a sum of products, as NumPy's einsum
// does. Leaves unjudged what that changes: a sum that then overflows, and an infinite factor's NaN.
// `factors` are the positions of the two inputs whose products the output sums.
void allow_for_factoring(const Call& call, std::span<const Values> inputs, ReferenceOutput& output,
                         std::array<size_t, 2> factors = {0, 1});

// Zeros, with room for a bound on each entry.
ReferenceOutput bounded_output(const TensorSpec& spec);

inline void store(ReferenceOutput& output, int64_t entry, const Truth& truth) {
  if (is_integer(output.values.dtype)) {
    output.values.integers[entry] = std::llrint(truth.value);
  } else {
    output.values.reals[entry] = truth.value;
  }
  output.bounds[entry] = truth.bound;
}

}  // namespace opjury::naive
