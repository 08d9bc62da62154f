#include "harness/problem/fill.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "harness/case/aliasing.h"
#include "harness/case/data_classes.h"
#include "harness/case/structures.h"
#include "harness/operators/calls.h"
#include "harness/problem/buffers.h"

namespace opjury::harness {
namespace {

static_assert(kStructures == kFillPatterns);

// The special fill's pattern is its seed modulo kFillPatterns.
enum class Pattern : uint8_t {
  one_nan,
  scattered_nans,
  one_infinity,
  scattered_infinities,
  mostly_infinite,
  extremes,
  subnormals,
  negative,
  positive,
  offset,
  large,
  zeros,
};
constexpr Pattern kPatterns[kFillPatterns] = {
    Pattern::one_nan,         Pattern::scattered_nans,
    Pattern::one_infinity,    Pattern::scattered_infinities,
    Pattern::mostly_infinite, Pattern::extremes,
    Pattern::subnormals,      Pattern::negative,
    Pattern::positive,        Pattern::offset,
    Pattern::large,           Pattern::zeros,
    Pattern::one_nan,         Pattern::negative,
    Pattern::positive,        Pattern::offset};

// The largest magnitude in an exact fill. A sum of products gets the largest, up to 4, with which
// no partial sum can pass the integers that its dtype holds. At 1, longer sums are still exact in
// the f32 accumulator.
int64_t exact_magnitude(const Case& test, bool is_valid) {
  const std::optional<SumOfProducts>& products = operator_of(test).products;
  if (!products || !is_valid || is_integer(test.dtype())) return 99;
  const double room = std::ldexp(1, float_format(test.dtype()).precision);
  int64_t magnitude = 4;
  while (magnitude > 1 &&
         static_cast<double>(products->length(test)) * magnitude * magnitude > room)
    --magnitude;
  return magnitude;
}

// Zeros hide faults, so they are rare.
int64_t small_integer(uint64_t bits, int64_t magnitude) {
  // Random bits defeat branch prediction, so the sign and the zero are factors.
  const auto size = static_cast<int64_t>((bits >> 8) % magnitude) + 1;
  return size * (1 - static_cast<int64_t>(bits >> 4 & 2U)) * static_cast<int64_t>(bits % 32 != 0);
}

// A full mantissa and either sign, times 2^lowest up to 2^(lowest + 7).
double real_value(uint64_t bits, int lowest = -4) {
  const uint64_t exponent = 1023 + lowest + bits % 8;
  return std::bit_cast<double>((bits & 8U) << 60 | exponent << 52 | bits >> 12);
}

// What a special fill decides once for a whole input.
struct SpecialPlan {
  Pattern pattern;
  bool is_chosen;  // the one input that gets the hostile values
  size_t position;
  uint64_t bits;
};

SpecialPlan plan_special(const Case& test, size_t input, size_t entries) {
  const uint64_t choice = fill_bits(test.fill.seed, UINT64_MAX, 0);
  const size_t chosen = choice % 2 == 0 ? 0 : (choice >> 1) % test.inputs.size();
  const uint64_t bits = fill_bits(test.fill.seed, UINT64_MAX, 1);
  // Vector loops treat the last elements apart from the rest.
  const size_t position = bits % 4 == 0 ? entries - 1 : (bits >> 16) % std::max<size_t>(entries, 1);
  return {kPatterns[test.fill.seed % kFillPatterns], input == chosen, position, bits >> 2};
}

double hostile_value(const SpecialPlan& plan, const FloatFormat& format, size_t entry,
                     uint64_t bits) {
  const double plain = real_value(bits);
  const uint64_t roll = bits >> 4 & 15U;
  const double infinity = (plan.bits & 3U) == 0 ? INFINITY : -INFINITY;
  switch (plan.pattern) {
    case Pattern::one_nan: return entry == plan.position ? NAN : plain;
    case Pattern::scattered_nans: return roll == 0 ? NAN : plain;
    case Pattern::one_infinity: return entry == plan.position ? -infinity : plain;
    case Pattern::scattered_infinities: return roll == 0 ? std::copysign(INFINITY, plain) : plain;
    case Pattern::mostly_infinite: return roll > 0 || (plan.bits & 4U) != 0 ? infinity : plain;
    case Pattern::extremes: {
      const double sizes[] = {format.largest,
                              format.largest / 4,
                              4 * std::sqrt(format.largest),
                              std::sqrt(format.smallest) / 4,
                              format.smallest_normal,
                              format.smallest};
      return roll < std::size(sizes) ? std::copysign(sizes[roll], plain) : plain;
    }
    case Pattern::subnormals: return plain * format.smallest_normal / 8;
    case Pattern::zeros: return roll < 12 ? std::copysign(0.0, plain) : plain;
    default: return plain;
  }
}

double special_value(const SpecialPlan& plan, const FloatFormat& format, size_t entry,
                     uint64_t bits) {
  const double plain = real_value(bits);
  switch (plan.pattern) {
    case Pattern::negative:
      return plan.is_chosen || (plan.bits & 1U) != 0 ? -std::abs(plain) : std::abs(plain);
    // Sums of one sign are where a narrow accumulator stalls.
    case Pattern::positive: return 1 + std::abs(plain) / 16;
    // Half to three quarters of the mantissa go to the offset.
    case Pattern::offset:
      return plan.is_chosen
                 ? static_cast<double>(uint64_t{1} << format.precision * (2 + plan.bits % 2) / 4) +
                       plain / 4
                 : plain;
    // Past what exp takes, and sums past f16's range.
    case Pattern::large:
      return plan.is_chosen ? real_value(bits, (plan.bits & 1U) != 0 ? 7 : 2) : plain;
    default: return plan.is_chosen ? hostile_value(plan, format, entry, bits) : plain;
  }
}

int64_t filled_integer(const Fill& fill, const SpecialPlan& plan, DType dtype, uint64_t bits) {
  const auto [lowest, highest] = integer_range(dtype);
  const bool is_unsigned = lowest == 0;
  const int shift = 64 - 8 * static_cast<int>(size_of(dtype));
  const int64_t any =
      is_unsigned ? static_cast<int64_t>(bits >> shift) : static_cast<int64_t>(bits) >> shift;
  const int64_t small = small_integer(bits, 99);
  if (dtype == DType::boolean) return static_cast<int64_t>(bits >> 63);
  if (fill.kind == FillKind::exact) return is_unsigned ? std::abs(small) : small;
  if (fill.kind == FillKind::real) return any;
  switch (plan.pattern) {
    case Pattern::mostly_infinite:
      return bits % 16 == 0 ? any : (plan.bits & 3U) == 0 ? highest : lowest;
    case Pattern::negative: return is_unsigned ? (any | (highest / 2 + 1)) : -1 - std::abs(small);
    case Pattern::positive: return std::abs(small) + 1;
    // Neighbours that a float cannot tell apart.
    case Pattern::offset: return highest / 2 + static_cast<int64_t>(bits % 16);
    default:
      return std::array{lowest, highest, lowest + 1, int64_t{0}, any, any, any, any}[bits % 8];
  }
}

Values filled_values(const Case& test, size_t input, int64_t magnitude) {
  const Fill& fill = test.fill;
  Values values(test.inputs[input].spec.dtype, test.shape(input));
  if (fill.kind == FillKind::structured) {
    fill_by_structure(fill.seed, input, test.inputs.size(), values);
    return values;
  }
  if (fill.kind == FillKind::classes) {
    fill_reals_by_class(fill.seed, input, values);
    if (is_integer(values.dtype)) {
      const auto [lowest, highest] = integer_range(values.dtype);
      fill_integers_by_class(fill.seed, input, lowest, highest, values);
    }
    return values;
  }
  const SpecialPlan plan = plan_special(test, input, values.reals.size());
  const uint64_t key = stream_key(fill.seed, input);
  for (size_t i = 0; i < values.integers.size(); ++i)
    values.integers[i] = filled_integer(fill, plan, values.dtype, bits_at(key, i));
  if (is_integer(values.dtype)) return values;
  const FloatFormat& format = float_format(values.dtype);
  const auto fill_reals = [&](auto value_of) {
    for (size_t i = 0; i < values.reals.size(); ++i) values.reals[i] = value_of(i, bits_at(key, i));
  };
  if (fill.kind == FillKind::exact)
    fill_reals(
        [&](size_t, uint64_t bits) { return static_cast<double>(small_integer(bits, magnitude)); });
  if (fill.kind == FillKind::real)
    fill_reals([](size_t, uint64_t bits) { return real_value(bits); });
  if (fill.kind == FillKind::special)
    fill_reals([&](size_t i, uint64_t bits) { return special_value(plan, format, i, bits); });
  return values;
}

}  // namespace

std::vector<Values> input_values(const Case& test, bool is_valid) {
  const auto& adapt_fill = operator_of(test).drawing.adapt_fill;
  const bool adapts = is_valid && adapt_fill;
  const int64_t magnitude = exact_magnitude(test, is_valid);
  std::vector<Values> inputs;
  for (size_t i = 0; i < test.inputs.size(); ++i) {
    const Input& input = test.inputs[i];
    Values& values =
        inputs.emplace_back(input.data ? *input.data : filled_values(test, i, magnitude));
    if (input.data) continue;
    if (adapts) (*adapt_fill)(test, i, values);
    // A scale that is not positive would give a target a second reason to reject the call.
    if (!is_valid && operand_of(test, i).role == Operand::scale) std::ranges::fill(values.reals, 1);
    // Every dtype of 16 bits or more holds an exact fill's own integers.
    if (test.fill.kind != FillKind::exact || adapts || size_of(values.dtype) == 1) {
      round_all(values);
    }
    share_aliased_values(values, input.spec);
  }
  const Dims same = fitting_buffers(test).same;
  for (size_t i = 1; i < same.size(); ++i) {
    inputs[same[i]] =
        viewed_values(test.inputs[same[i]].spec, test.inputs[same[0]].spec, inputs[same[0]]);
  }
  return inputs;
}

}  // namespace opjury::harness
