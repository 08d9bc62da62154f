#include "oracles/naive/bounds.h"

#include <algorithm>

namespace opjury::naive {
namespace {

// Past this, a term can be so far below the partial sum that roundings stop being unbiased.
constexpr double kLongestUnbiasedSum = 0x1p-8;  // in units of 1 / roundoff

const FloatFormat& widest_accumulator(std::span<const Values> inputs) {
  DType widest = dtype_info(inputs.front().dtype).accumulator;
  for (const Values& input : inputs)
    widest = std::ranges::max(widest, dtype_info(input.dtype).accumulator, {}, size_of);
  return float_format(widest);
}

}  // namespace

Arithmetic::Arithmetic(std::span<const Values> inputs, DType output)
    : output_(output),
      accumulator_(widest_accumulator(inputs)),
      roundoff_(accumulator_.roundoff + float_format(DType::f64).roundoff) {}

double Arithmetic::gamma(double steps) const {
  const double first_order = steps * roundoff_;
  return first_order < 1 ? first_order * (1 + first_order) : std::expm1(first_order);
}

Bound Arithmetic::rounded(double value, double error) const {
  if (is_integer(output_))
    return {std::floor(std::abs(value - std::nearbyint(value)) + error + 0.5)};
  const FloatFormat& stored = float_format(output_);
  return {error + stored.roundoff * std::abs(value) + stored.roundoff * error + stored.smallest};
}

Bound Arithmetic::exact(double value) const {
  return round_to(output_, value) == value ? Bound{} : rounded(value, 0);
}

Truth Sum::unscaled(const Arithmetic& arithmetic, bool whole_terms) const {
  // Strictly below, since a product that rounded may have rounded onto the limit.
  if (whole_terms && non_finite_ == 0 && magnitude_ * arithmetic.accumulator().roundoff < 1) {
    return {value_, {.limit = arithmetic.exact(value_).limit, .magnitude = magnitude_}};
  }
  return scaled(arithmetic, 1, 0);
}

Truth Sum::scaled(const Arithmetic& arithmetic, double divisor, double extra_steps) const {
  if (std::isnan(non_finite_)) return {non_finite_, {}};
  const auto terms = static_cast<double>(terms_);
  const double error = arithmetic.gamma(terms + extra_steps) * magnitude_;
  const bool fits = largest_partial() + error < arithmetic.accumulator().largest;
  if (!fits) return {value_ / divisor + non_finite_, kNotJudged};
  if (non_finite_ != 0) return {non_finite_, {}};

  const double value = value_ / divisor;
  const double underflow = arithmetic.underflow(terms + extra_steps);
  Bound bound = arithmetic.rounded(value, error / divisor + underflow);
  bound.magnitude = magnitude_ / divisor;
  if (terms * arithmetic.roundoff() <= kLongestUnbiasedSum) {
    const double scaling = arithmetic.gamma(extra_steps) * magnitude_ / divisor;
    bound.floor = bound.limit - error / divisor + scaling;
    bound.spread = arithmetic.roundoff() * std::sqrt(terms + 2) * largest_partial() / divisor;
  }
  return {value, bound};
}

bool are_whole(std::span<const Values> inputs) {
  return std::ranges::all_of(inputs, [](const Values& input) {
    return std::ranges::all_of(
        input.reals, [](double value) { return std::trunc(value) == value || std::isnan(value); });
  });
}

void allow_for_factoring(const Call& call, std::span<const Values> inputs, ReferenceOutput& output,
                         std::array<size_t, 2> factors) {
  for (size_t repeated : factors) {
    const TensorSpec& spec = call.inputs[repeated];
    bool is_broadcast = false;
    for (size_t axis = 0; axis < spec.strides.size(); ++axis)
      is_broadcast |= spec.strides[axis] == 0 && spec.shape->at(axis) > 1;
    if (!is_broadcast) continue;
    double others = 0;
    for (double value : inputs[factors[0] + factors[1] - repeated].reals)
      others += std::isfinite(value) ? std::abs(value) : 0;
    const bool may_overflow = others >= widest_accumulator(inputs).largest;
    const bool has_infinity =
        std::ranges::any_of(inputs[repeated].reals, [](double value) { return std::isinf(value); });
    for (size_t entry = 0; entry < output.bounds.size(); ++entry) {
      if (may_overflow || (has_infinity && std::isnan(output.values.reals[entry])))
        output.bounds[entry] = kNotJudged;
    }
  }
}

ReferenceOutput bounded_output(const TensorSpec& spec) {
  ReferenceOutput output{Values(spec.dtype, spec.shape.value())};
  output.bounds.resize(output.values.reals.size() + output.values.integers.size());
  return output;
}

}  // namespace opjury::naive
