#pragma once

// Whether an answer is right: its shapes, then its values. Nothing here knows where it came from.

#include <optional>
#include <span>

#include "harness/judge/verdict.h"
#include "harness/problem/problem.h"

namespace opjury::harness {

// Whether `actual` is within `bound` of `expected`. NaN and infinities match by position.
bool is_within(double expected, double actual, double bound, DType dtype);
bool is_within(int64_t expected, int64_t actual, double bound);

// `bounds` says how far `actual` may be from `expected`, which need not be its own values.
std::optional<Failure> compare_elements(size_t output, const ReferenceOutput& bounds,
                                        const Values& expected, const Values& actual);

std::optional<Failure> compare_shapes(std::span<const TensorSpec> expected,
                                      std::span<const TensorSpec> actual);
// Without `is_complete`, inference on unknown sizes may claim less or more, as long as it is right.
std::optional<Failure> compare_shapes(const Problem& problem, std::span<const TensorSpec> actual,
                                      bool is_complete);

// `reference` is the problem's, or a relaxed one. An oracle may leave out its last outputs.
std::optional<Failure> compare_values(const Problem& problem, const Reference& reference,
                                      std::span<const Values> actual);

// For each element of one output, whether it is outside its bound.
std::vector<bool> wrong_elements(const ReferenceOutput& reference, const Values& actual);

// The first element at which two runs differ.
std::optional<Failure> compare_runs(std::span<const Values> first, std::span<const Values> second);

// "1.5", "nan" or "1-2i", with no more digits than tell values of `dtype` apart.
std::string element_text(const Values& values, int64_t element);

}  // namespace opjury::harness
