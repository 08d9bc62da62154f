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
         precision == Precision::relative || precision == Precision::reduced_range ||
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
  std::vector<double> factors;
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    const Operand::Role role = operand_of(problem.test, i).role;
    if (role == Operand::data || role == Operand::weights || role == Operand::gradient)
      factors.push_back(largest_magnitude(problem.inputs[i]));
  }
  // Each gradient is a product of dY, which is the last, with one of the other two.
  const double product = factors.back() * *std::max_element(factors.begin(), factors.end() - 1);
  return product * static_cast<double>(op.products->length(problem.test));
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
      if (!stays_exact)
        bound = {bound.limit + added, bound.floor + added, bound.spread, bound.magnitude};
    }
  }
  return relaxed;
}

std::vector<TensorSpec> judged_outputs(const Problem& problem) {
  std::vector<TensorSpec> outputs;
  for (const ReferenceOutput& output : problem.reference->outputs)
    outputs.push_back({output.values.dtype, output.values.shape});
  return outputs;
}

// Nothing unless the operator works such terms in by itself, and there are any.
std::optional<Reference> own_relaxed_reference(const Problem& problem, Precision precision,
                                               bool rounds_steps) {
  const Operator& op = operator_of(problem.test);
  const naive::Allowances allowances{precision == Precision::tf32,
                                     precision == Precision::flush_to_zero, rounds_steps};
  if (!op.oracle.compute_under ||
      !(allowances.takes_tf32 || allowances.flushes_to_zero || rounds_steps))
    return std::nullopt;
  const Call call = problem.test.call();
  return op.oracle.compute_under(op.signature.read(call), problem.inputs, judged_outputs(problem),
                                 allowances);
}

// With 7 bits in each weight, no pair of products passes 16 bits.
bool has_full_range_weights(const Problem& problem) {
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    const Values& values = problem.inputs[i];
    if (operand_of(problem.test, i).role != Operand::weights || !is_integer(values.dtype)) continue;
    const std::pair<int64_t, int64_t> range = integer_range(values.dtype);
    return std::ranges::any_of(values.integers, [&](int64_t weight) {
      return weight < range.first / 2 || weight > range.second / 2;
    });
  }
  return false;
}

std::optional<Reference> relative_reference(const Problem& problem) {
  const Operator& op = operator_of(problem.test);
  if (!op.oracle.compute_relative) return std::nullopt;
  return op.oracle.compute_relative(op.signature.read(problem.call), problem.inputs,
                                    judged_outputs(problem));
}

// A step is one operation on whole tensors, such as adding the bias. Sums still accumulate in f32.
void round_each_step(const Problem& problem, ReferenceOutput& output) {
  constexpr double kSteps = 4;
  const FloatFormat& format = float_format(problem.test.dtype());
  // An average may hold its whole sum before it divides.
  const double terms = sums_products(problem)
                           ? 1
                           : oracle_work(problem.call, problem.outputs) /
                                 static_cast<double>(std::max<int64_t>(output.values.size(), 1));
  for (size_t entry = 0; entry < output.bounds.size(); ++entry) {
    Bound& bound = output.bounds[entry];
    const double scale = std::max(bound.magnitude, std::abs(output.values.reals[entry]));
    const bool is_exact = bound.limit == 0 && bound.magnitude * format.roundoff <= 1;
    if (is_exact || !std::isfinite(scale)) continue;
    const double added = kSteps * (format.roundoff * scale + format.smallest);
    bound = {bound.limit + added, bound.floor + added, bound.spread, bound.magnitude};
    if (bound.magnitude * terms + added > format.largest) bound = kNotJudged;
  }
}

// What finite inputs can lead to. A case with such an input is not judged on its values at all.
void leave_out_unspecified(const Terms& terms, ReferenceOutput& output) {
  const double largest = float_format(output.values.dtype).largest;
  for (size_t entry = 0; entry < output.bounds.size(); ++entry) {
    const double value = output.values.reals[entry];
    if ((terms.nan_is_unspecified && std::isnan(value)) ||
        (terms.infinity_is_unspecified && std::abs(value) + output.bounds[entry].limit > largest))
      output.bounds[entry] = kNotJudged;
  }
}

}  // namespace

std::optional<std::string> outside_precision(const Problem& problem, Precision precision) {
  if (precision == Precision::reduced_range && problem.reference && has_full_range_weights(problem))
    return "its precision class takes only weights of 7 bits";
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
                largest_magnitude(problem.inputs[1]),
                operand_of(problem.test, problem.inputs.size() - 1).role == Operand::gradient
                    ? largest_magnitude(problem.inputs.back())
                    : 0});
  if (largest * kTransformGrowth <
      naive::Arithmetic(problem.inputs, problem.test.dtype()).accumulator().largest)
    return std::nullopt;
  return "its precision class spreads a NaN or an overflow across a tile";
}

std::optional<Reference> declared_reference(const Problem& problem, Precision precision,
                                            const Terms& terms) {
  if (!problem.reference || problem.reference->has_own_precision) return std::nullopt;
  bool rounds_steps = terms.rounds_each_step && size_of(problem.test.dtype()) == 2;
  std::optional<Reference> reference = own_relaxed_reference(problem, precision, rounds_steps);
  if (reference) {
    rounds_steps = false;
  } else {
    reference = precision == Precision::relative ? relative_reference(problem)
                                                 : relaxed_reference(problem, precision);
  }
  if (!rounds_steps && !terms.nan_is_unspecified && !terms.infinity_is_unspecified)
    return reference;
  if (!reference) reference = problem.reference;
  for (ReferenceOutput& output : reference->outputs) {
    if (is_integer(output.values.dtype)) continue;
    output.bounds.resize(output.values.reals.size());
    if (rounds_steps) round_each_step(problem, output);
    leave_out_unspecified(terms, output);
  }
  return reference;
}

}  // namespace opjury::harness
