#include "harness/judge/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "harness/judge/symptom.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

std::string specs_text(std::span<const TensorSpec> specs) {
  std::vector<std::string> texts;
  for (const TensorSpec& spec : specs) texts.push_back(spec_text(spec));
  return texts.empty() ? "no output" : join(texts, " ");
}

bool has_same_shape(const TensorSpec& a, const TensorSpec& b) {
  return a.dtype == b.dtype && a.shape == b.shape;
}

// Whether the two agree wherever both know.
bool is_sound(const TensorSpec& a, const TensorSpec& b) {
  const auto agree = [](int64_t x, int64_t y) { return x == kUnknown || y == kUnknown || x == y; };
  return a.dtype == b.dtype &&
         (!a.shape || !b.shape || std::ranges::equal(*a.shape, *b.shape, agree));
}

std::optional<Failure> compare_specs(std::span<const TensorSpec> expected,
                                     std::span<const TensorSpec> actual,
                                     bool (*matches)(const TensorSpec&, const TensorSpec&),
                                     std::string_view note = "") {
  if (std::ranges::equal(actual, expected, matches)) return std::nullopt;
  return Failure{Kind::wrong_shape, fmt::format("expected {}{}, got {}", specs_text(expected), note,
                                                specs_text(actual))};
}

std::string real_text(double value, DType dtype) {
  if (std::isnan(value)) return "nan";
  const bool is_float = real_dtype(dtype) != DType::f64 && static_cast<float>(value) == value;
  return is_float ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
}

Failure failure_at(Kind kind, std::string message, size_t output, int64_t element,
                   const Values& expected, const Values& actual) {
  const reports::Mismatch mismatch{.output = static_cast<int64_t>(output),
                                   .index = unravel(element, actual.shape),
                                   .expected = element_text(expected, element),
                                   .actual = element_text(actual, element),
                                   .elements = actual.size()};
  return {kind, std::move(message), mismatch, actual.number(element)};
}

// Visits the first wrong entry of each wrong element. `bounds` says how far `actual` may be from
// `expected`, which need not be its own values.
template <class Visit>
void for_each_wrong_entry(const ReferenceOutput& bounds, const Values& expected,
                          const Values& actual, Visit&& visit) {
  if (is_integer(actual.dtype)) {
    for (int64_t entry = 0; entry < std::ssize(actual.integers); ++entry) {
      if (!is_within(expected.integers[entry], actual.integers[entry], bounds.bound(entry).limit))
        visit(entry);
    }
    return;
  }
  const int64_t parts = actual.parts();
  for (int64_t entry = 0, entries = std::ssize(actual.reals); entry < entries; ++entry) {
    const Bound bound = bounds.bound(entry);
    const double truth = expected.reals[entry];
    const double value = actual.reals[entry];
    if (std::abs(value - truth) <= bound.limit || !bound.is_judged() ||
        is_within(truth, value, bound.limit, actual.dtype)) {
      continue;
    }
    visit(entry);
    entry += parts - 1 - entry % parts;
  }
}

// Worst-case bounds grow with the length of a sum, and real errors with its square root. Scaled by
// its spread, each error is sub-Gaussian with variance at most 1, so the sum of their squares has
// a chi-square tail (Hsu, Kakade and Zhang, 2012), cut here at e^-30.
std::optional<Failure> compare_spread(size_t output, const ReferenceOutput& reference,
                                      const Values& actual) {
  constexpr double kSurprise = 30;
  double count = 0;
  double squares = 0;
  double worst = 0;
  int64_t worst_entry = 0;
  for (size_t entry = 0; entry < reference.bounds.size(); ++entry) {
    const Bound& bound = reference.bounds[entry];
    if (bound.spread == 0 || actual.reals.empty() || !bound.is_judged() ||
        !std::isfinite(actual.reals[entry]))
      continue;
    const double error = std::abs(actual.reals[entry] - reference.values.reals[entry]);
    const double scaled = std::max(0.0, error - bound.floor) / bound.spread;
    if (scaled > worst) worst_entry = entry;
    worst = std::max(worst, scaled);
    squares += scaled * scaled;
    ++count;
  }
  const double limit = count + 2 * std::sqrt(count * kSurprise) + 2 * kSurprise;
  if (squares <= limit) return std::nullopt;
  return failure_at(
      Kind::wrong_value,
      fmt::format("the errors' variance is {:.3g} times what rounding in any order explains",
                  squares / limit),
      output, worst_entry / actual.parts(), reference.values, actual);
}

std::optional<Failure> compare_property(const Reference& reference,
                                        std::span<const Values> actual) {
  if (!reference.check_property || actual.size() != reference.outputs.size()) return std::nullopt;
  const std::optional<Violation> violation = reference.check_property(actual);
  if (!violation) return std::nullopt;
  const auto& [output, element, message] = *violation;
  Failure failure = failure_at(Kind::wrong_value, message, output, element,
                               reference.outputs[output].values, actual[output]);
  if (!reference.outputs[output].bound(element * actual[output].parts()).is_judged()) {
    failure.mismatch->expected += " or another right answer";
  }
  return failure;
}

std::optional<Failure> compare_with_reference(const Problem& problem, const Reference& reference,
                                              std::span<const Values> actual) {
  for (size_t i = 0; i < actual.size(); ++i) {
    const ReferenceOutput& output = reference.outputs[i];
    if (auto failure = compare_elements(i, output, output.values, actual[i])) return failure;
    if (!problem.has_independent_errors) continue;
    if (auto failure = compare_spread(i, output, actual[i])) return failure;
  }
  return compare_property(reference, actual);
}

std::optional<Failure> compare_with_expect(const Problem& problem, const Reference& reference,
                                           std::span<const Values> actual) {
  std::vector<Values> stated(actual.begin(), actual.end());
  for (size_t i = 0; i < actual.size(); ++i) {
    const std::optional<Values>& data = problem.test.expect->outputs[i].data;
    if (!data) continue;
    if (auto failure = compare_elements(i, reference.outputs[i], *data, actual[i])) return failure;
    stated[i] = *data;
  }
  // Where several answers are right, the stated one need not be the target's, but must be one.
  std::optional<Failure> failure = compare_property(reference, stated);
  if (!failure) return std::nullopt;
  reports::Mismatch& mismatch = *failure->mismatch;
  const Dims strides = row_major_strides(actual[mismatch.output].shape);
  const int64_t element =
      std::inner_product(strides.begin(), strides.end(), mismatch.index.begin(), int64_t{0});
  mismatch.expected =
      std::exchange(mismatch.actual, element_text(actual[mismatch.output], element));
  failure->message = "the stated answer is no right one: " + failure->message;
  return failure;
}

bool states_outputs(const Case& test) {
  return test.expect && test.expect->validity == Validity::valid;
}

std::optional<Failure> only_against_expect(std::optional<Failure> failure) {
  if (failure) failure->only_against_expect = true;
  return failure;
}

}  // namespace

bool is_within(int64_t expected, int64_t actual, double bound) {
  return expected == actual ||
         std::abs(static_cast<double>(__int128_t{actual} - expected)) <= bound;
}

bool is_within(double expected, double actual, double bound, DType dtype) {
  if (std::isnan(expected) || std::isnan(actual)) return std::isnan(expected) && std::isnan(actual);
  if (std::abs(actual - expected) <= bound || actual == round_to(dtype, expected)) return true;
  // A finite value that may be rounded past the largest one may be infinite.
  return std::isinf(actual) &&
         (actual > 0 ? expected : -expected) + bound > float_format(dtype).largest;
}

std::optional<Failure> compare_elements(size_t output, const ReferenceOutput& bounds,
                                        const Values& expected, const Values& actual) {
  const bool are_integers = is_integer(actual.dtype);
  const int64_t parts = actual.parts();
  Dims entries;
  for_each_wrong_entry(bounds, expected, actual, [&](int64_t entry) { entries.push_back(entry); });
  if (entries.empty()) return std::nullopt;
  const int64_t first = entries.front();
  const int64_t wrong = std::ssize(entries);
  Failure failure =
      failure_at(Kind::wrong_value, fmt::format("{} of {} elements wrong", wrong, actual.size()),
                 output, first / parts, expected, actual);
  failure.symptom = symptom_of(bounds, expected, actual, entries);
  failure.mismatch->wrong_elements = wrong;
  failure.mismatch->bound = bounds.bound(first).limit;
  if (!are_integers)
    failure.mismatch->error = std::abs(actual.reals[first] - expected.reals[first]);
  return failure;
}

std::optional<Failure> compare_shapes(std::span<const TensorSpec> expected,
                                      std::span<const TensorSpec> actual) {
  return compare_specs(expected, actual, has_same_shape);
}

std::optional<Failure> compare_shapes(const Problem& problem, std::span<const TensorSpec> actual,
                                      bool is_complete) {
  const auto matches =
      is_complete || std::ranges::all_of(problem.call.inputs, is_known) ? has_same_shape : is_sound;
  if (auto failure = compare_specs(problem.outputs, actual, matches)) return failure;
  if (!problem.actual_outputs.empty()) {
    if (auto failure =
            compare_specs(problem.actual_outputs, actual, is_sound, " with nothing hidden"))
      return failure;
  }
  if (!states_outputs(problem.test)) return std::nullopt;
  std::vector<TensorSpec> stated;
  for (const ExpectedOutput& output : problem.test.expect->outputs) stated.push_back(output.spec);
  return only_against_expect(compare_specs(stated, actual, matches));
}

std::optional<Failure> compare_values(const Problem& problem, const Reference& reference,
                                      std::span<const Values> actual) {
  if (auto failure = compare_with_reference(problem, reference, actual)) return failure;
  if (!states_outputs(problem.test)) return std::nullopt;
  return only_against_expect(compare_with_expect(problem, reference, actual));
}

std::vector<bool> wrong_elements(const ReferenceOutput& reference, const Values& actual) {
  std::vector<bool> is_wrong(actual.size());
  for_each_wrong_entry(reference, reference.values, actual,
                       [&](int64_t entry) { is_wrong[entry / actual.parts()] = true; });
  return is_wrong;
}

std::optional<Failure> compare_runs(std::span<const Values> first, std::span<const Values> second) {
  for (size_t i = 0; i < first.size(); ++i) {
    if (auto failure = compare_elements(i, {}, first[i], second[i])) {
      failure->kind = Kind::nondeterministic;
      failure->message = fmt::format("{} elements changed from one run to the next",
                                     failure->mismatch->wrong_elements);
      return failure;
    }
  }
  return std::nullopt;
}

std::string element_text(const Values& values, int64_t element) {
  if (is_integer(values.dtype)) return std::to_string(values.integers[element]);
  std::string real = real_text(values.reals[element * values.parts()], values.dtype);
  if (!is_complex(values.dtype)) return real;
  const std::string imaginary = real_text(values.reals[2 * element + 1], values.dtype);
  return fmt::format("{}{}{}i", real, imaginary.starts_with('-') ? "" : "+", imaginary);
}

}  // namespace opjury::harness
