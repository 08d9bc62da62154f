#include <algorithm>
#include <cmath>

#include "harness/findings/diagnose/diagnosis.h"
#include "harness/judge/compare.h"
#include "harness/operators/calls.h"

namespace opjury::harness {

namespace {

struct Narrowing {
  const char* name;
  int bits;
};
// The widest first. TF32 has the significand of f16, with the range of f32.
constexpr Narrowing kNarrowings[] = {{"f32", 24}, {"tf32", 11}, {"bf16", 8}};

enum class Rounding : uint8_t { nearest_even, nearest_away, cut };

double narrowed(double value, int bits, Rounding rounding) {
  int exponent = 0;
  const double scaled = std::ldexp(std::frexp(value, &exponent), bits);
  const double whole = rounding == Rounding::cut            ? std::trunc(scaled)
                       : rounding == Rounding::nearest_away ? std::round(scaled)
                                                            : std::nearbyint(scaled);
  return std::ldexp(whole, exponent - bits);
}

bool are_finite(const Values& values) {
  return std::ranges::all_of(values.reals, [](double value) { return std::isfinite(value); });
}

// A failing run of a case on finite values, and the questions that tell its precision.
class Examination {
 public:
  Examination(const Case& test, const Probe& probe) : problem_(test), probe_(probe) {
    if (!problem_.reference || !std::ranges::all_of(problem_.inputs, are_finite)) return;
    const std::optional<Failure> failure = probe(problem_, {.outputs = &outputs_});
    if (failure && failure->mismatch && failure->mismatch->output < std::ssize(outputs_))
      output_ = failure->mismatch->output;
  }

  bool has_failed() const { return output_ >= 0 && !is_integer(actual().dtype); }

  std::string fit() const {
    const DType dtype = real_dtype(problem_.test.dtype());
    const int own_bits = float_format(dtype).precision;
    for (const auto& [name, bits] : kNarrowings) {
      if (bits < own_bits && fits_narrowed_inputs(bits)) return name_for(name, bits) + " inputs";
    }
    // From here on the evidence is only the size of the errors, which a slip in a long sum has too.
    if (!passes_on_signs()) return "";
    const double error = largest_relative_error();
    const auto accumulates_in = [&](int bits) {
      return error <= std::ldexp(longest_sum() + 2, -bits);
    };
    if (overflows_f16()) return has_sum() ? "an f16 accumulator" : "";
    if (own_bits < 24 && is_one_rounding(own_bits) && is_never_too_large())
      return "a result that is cut, not rounded";
    if (own_bits < 24)
      return has_sum() && accumulates_in(own_bits)
                 ? fmt::format("{} {} accumulator", name_of(dtype)[0] == 'f' ? "an" : "a",
                               name_of(dtype))
                 : "";
    for (const auto& [name, bits] : {Narrowing{"a bf16", 8}, {"an f16", 11}, {"an f32", 24}}) {
      if (bits >= own_bits || !results_have(bits) || !accumulates_in(bits)) continue;
      if (is_one_rounding(bits)) return std::string(name) + " result";
      return has_sum() ? std::string(name) + " accumulator" : "";
    }
    for (const auto& [name, bits] : kNarrowings) {
      const double roundoff = std::ldexp(1, -bits);
      if (bits < own_bits && error <= 4 * roundoff && error >= roundoff / 16)
        return name_for(name, bits) + " arithmetic";
    }
    return "";
  }

 private:
  const Values& actual() const { return outputs_[output_]; }
  const ReferenceOutput& expected() const { return problem_.reference->outputs[output_]; }

  // Whether the answer is the right one for inputs of fewer bits: all of them, or one alone.
  bool fits_narrowed_inputs(int bits) const {
    constexpr uint32_t kInputSets[] = {~0U, 0b011, 0b001, 0b010};
    if (problem_.reference->check_property && expected().bounds.empty()) return false;
    for (const uint32_t chosen : kInputSets) {
      for (Rounding rounding : {Rounding::nearest_even, Rounding::nearest_away, Rounding::cut}) {
        std::vector<Values> inputs = problem_.inputs;
        for (size_t i = 0; i < inputs.size(); ++i) {
          if ((chosen >> std::min<size_t>(i, 31) & 1U) == 0) continue;
          for (double& value : inputs[i].reals) value = narrowed(value, bits, rounding);
        }
        if (is_right_for(inputs)) return true;
      }
    }
    return false;
  }

  // The true inputs must fail this same test, or it shows nothing.
  bool is_right_for(std::span<const Values> inputs) const {
    const auto is_within_bounds = [&](const ReferenceOutput& reference) {
      const std::vector<bool> is_wrong = wrong_elements(reference, actual());
      return std::count(is_wrong.begin(), is_wrong.end(), true) == 0;
    };
    try {
      const Reference narrow = compute_reference(problem_.call, inputs);
      const ReferenceOutput& reference = narrow.outputs[output_];
      return is_within_bounds(reference) &&
             (!is_within_bounds(expected()) ||
              16 * squared_error(reference) < squared_error(expected()));
    } catch (const InvalidValues&) {
      return false;
    }
  }

  double squared_error(const ReferenceOutput& reference) const {
    double sum = 0;
    for (size_t i = 0; i < actual().reals.size(); ++i)
      sum += std::pow(actual().reals[i] - reference.values.reals[i], 2);
    return sum;
  }

  template <class Change>
  std::optional<Failure> probe_with(Change change, std::vector<Values>& outputs) const {
    Case changed = problem_.test;
    for (size_t i = 0; i < changed.inputs.size(); ++i) {
      Values& values = changed.inputs[i].data.emplace(problem_.inputs[i]);
      for (double& value : values.reals) value = change(i, value);
    }
    return probe_(Problem(changed), {.outputs = &outputs});
  }

  // Only f16 overflows on values that are scaled past 65504.
  std::string name_for(const char* name, int bits) const {
    std::vector<Values> outputs;
    const bool overflows =
        bits == 11 &&
        probe_with([](size_t input, double value) { return input == 0 ? value * 0x1p24 : value; },
                   outputs) &&
        !std::ranges::all_of(outputs, are_finite);
    return overflows ? "f16" : name;
  }

  // Small sums of 1 and -1 are exact in any precision, and still show a slip in indexing.
  bool passes_on_signs() const {
    std::vector<Values> outputs;
    const auto sign_of_last_bits = [](size_t, double value) {
      return std::fmod(std::abs(value) * 64, 2) < 1 ? 1.0 : -1.0;
    };
    if (!probe_with(sign_of_last_bits, outputs)) return true;
    // What divides may still be rounded too coarsely, but is then nearly right.
    return results_have(11) && is_one_rounding(8) && std::ranges::all_of(outputs, are_finite) &&
           float_format(actual().dtype).precision > 11;
  }

  // The sum of the terms' magnitudes, where the result is a sum.
  double scale_of(size_t entry) const {
    return std::max(expected().bound(entry).magnitude, std::abs(expected().values.reals[entry]));
  }

  double largest_relative_error() const {
    double largest = 0;
    for (size_t i = 0; i < actual().reals.size(); ++i) {
      const double error = std::abs(actual().reals[i] - expected().values.reals[i]);
      if (expected().bound(i).is_judged() && error != 0)
        largest = std::isnan(error) ? INFINITY : std::max(largest, error / scale_of(i));
    }
    return largest;
  }

  // An upper bound: every value of the first input.
  double longest_sum() const {
    const std::optional<SumOfProducts>& products = operator_of(problem_.test).products;
    return static_cast<double>(products ? products->length(problem_.test)
                                        : problem_.inputs[0].size());
  }

  // With one or two terms, an accumulator cannot be told from any other rounding on the way.
  bool has_sum() const {
    const int64_t inputs_each = problem_.inputs[0].size() / std::max<int64_t>(actual().size(), 1);
    const Operator& op = operator_of(problem_.test);
    if (op.products) return longest_sum() > 2;
    return std::max(static_cast<double>(inputs_each),
                    op.oracle.terms(op.signature.read(problem_.call))) > 2;
  }

  bool results_have(int bits) const {
    return std::ranges::all_of(actual().reals, [&](double value) {
      return narrowed(value, bits, Rounding::cut) == value;
    });
  }

  bool is_one_rounding(int bits) const {
    for (size_t i = 0; i < actual().reals.size(); ++i) {
      const double truth = expected().values.reals[i];
      if (std::abs(actual().reals[i] - truth) >
          std::ldexp(std::abs(truth), 1 - bits) + expected().bound(i).limit)
        return false;
    }
    return true;
  }

  bool is_never_too_large() const {
    for (size_t i = 0; i < actual().reals.size(); ++i) {
      if (std::abs(actual().reals[i]) >
          std::abs(expected().values.reals[i]) + 0x1p-20 * scale_of(i))
        return false;
    }
    return true;
  }

  bool overflows_f16() const {
    if (are_finite(actual()) || !are_finite(expected().values)) return false;
    return real_dtype(problem_.test.dtype()) == DType::f16;
  }

  const Problem problem_;
  const Probe& probe_;
  std::vector<Values> outputs_;
  int64_t output_ = -1;
};

}  // namespace

std::string fit_precision(const Case& test, const Probe& probe) {
  if (is_integer(test.dtype())) return "";
  Case real = test;
  real.fill.kind = FillKind::real;
  for (Input& input : real.inputs) input.data.reset();
  // Full mantissas are the better evidence, but a narrow accumulator may need the case's own
  // values.
  for (const Case& candidate : {real, test}) {
    const Examination examination(candidate, probe);
    if (examination.has_failed()) return examination.fit();
  }
  return "";
}

}  // namespace opjury::harness
