#include "harness/problem/precision.h"

#include <algorithm>
#include <cmath>

#include "harness/operators/calls.h"
#include "oracles/naive/bounds.h"

namespace opjury::harness {
namespace {

// Each of two operands may be cut, not rounded, to 11 bits.
constexpr double kTf32Error = 0x1p-9 + 0x1p-20;
// How much the transforms may amplify a rounding. F(6x6, 3x3), the largest tile in common use,
// stays well inside it.
constexpr double kTransformGrowth = 1024;

bool is_transform(Precision precision) {
  return precision == Precision::winograd || precision == Precision::fft;
}

bool sums_products(const Problem& problem) {
  return operator_of(problem.test).products.has_value();
}

bool changes_nothing(const Problem& problem, Precision precision) {
  if (!problem.reference || problem.reference->has_own_precision) return true;
  return precision == Precision::strict || precision == Precision::standard ||
         (precision != Precision::flush_to_zero && !sums_products(problem));
}

double largest_magnitude(const Values& values) {
  double largest = 0;
  for (double value : values.reals)
    largest = std::isnan(value) ? INFINITY : std::max(largest, std::abs(value));
  return largest;
}

// A transform mixes a whole tile, so each output's error scales with the largest sum there could
// be.
double largest_possible_sum(const Problem& problem) {
  const Operator& op = operator_of(problem.test);
  double product = 1;
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    const Operand::Role role = op.signature.input(i).role;
    if (role == Operand::data || role == Operand::weights)
      product *= largest_magnitude(problem.inputs[i]);
  }
  return product * static_cast<double>(op.products->length(problem.test));
}

}  // namespace

std::optional<std::string> outside_precision(const Problem& problem, Precision precision) {
  if (changes_nothing(problem, precision)) return std::nullopt;
  for (const Values& input : problem.inputs) {
    const auto is_subnormal = [&](double value) {
      return value != 0 && std::abs(value) < float_format(input.dtype).smallest_normal;
    };
    if (std::ranges::any_of(input.reals, is_subnormal))
      return "its precision class may drop subnormal inputs";
  }
  if (!is_transform(precision)) return std::nullopt;
  const double largest =
      std::max({largest_possible_sum(problem), largest_magnitude(problem.inputs[0]),
                largest_magnitude(problem.inputs[1])});
  if (largest * kTransformGrowth <
      naive::Arithmetic(problem.inputs, problem.test.dtype()).accumulator().largest)
    return std::nullopt;
  return "its precision class spreads a NaN or an overflow across a tile";
}

std::optional<Reference> relaxed_reference(const Problem& problem, Precision precision) {
  const Case& test = problem.test;
  if (changes_nothing(problem, precision)) return std::nullopt;
  // TF32 holds an exact fill's integers, and 16-bit inputs, without loss.
  const bool is_exact_fill =
      test.fill.kind == FillKind::exact &&
      std::ranges::none_of(test.inputs, [](const Input& input) { return input.data.has_value(); });
  if (precision == Precision::tf32 && (real_dtype(test.dtype()) != DType::f32 || is_exact_fill))
    return std::nullopt;

  // No output takes more steps than there are input values, and each step may flush.
  double steps = 8;
  for (const Values& input : problem.inputs) steps += 2 * static_cast<double>(input.reals.size());

  Reference relaxed = *problem.reference;
  for (auto& [values, bounds] : relaxed.outputs) {
    if (is_integer(values.dtype)) continue;
    const naive::Arithmetic arithmetic(problem.inputs, values.dtype);
    double everywhere = steps * arithmetic.accumulator().smallest_normal;
    if (precision == Precision::flush_to_zero)
      everywhere += float_format(values.dtype).smallest_normal;
    if (is_transform(precision))
      everywhere += kTransformGrowth * arithmetic.roundoff() * largest_possible_sum(problem);
    for (size_t entry = 0; entry < bounds.size(); ++entry) {
      Bound& bound = bounds[entry];
      if (!std::isfinite(values.reals[entry])) continue;
      // Tensor cores also cut their sums, which doubles the error of each step.
      const double cut =
          precision == Precision::tf32 ? kTf32Error * bound.magnitude + bound.limit : 0;
      const double added = arithmetic.rounded(values.reals[entry], everywhere + cut).limit;
      const bool stays_exact = precision == Precision::flush_to_zero && bound.limit == 0;
      if (!stays_exact) bound = {bound.limit + added, bound.floor + added, bound.spread};
    }
  }
  return relaxed;
}

}  // namespace opjury::harness
