#pragma once

// Precision classes: what a target may declare to be held to wider bounds than the strict ones.

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "harness/problem/problem.h"

namespace opjury::harness {

// The last is for checks. The built-in operators take it as the first.
enum class Precision : uint8_t { strict, flush_to_zero, tf32, winograd, fft, standard };
inline constexpr std::array<std::string_view, 6> kPrecisionNames = {
    "strict", "flush_to_zero", "tf32", "winograd", "fft", "default"};

// Why a class promises nothing for this problem's values, if it does not.
std::optional<std::string> outside_precision(const Problem& problem, Precision precision);

// The problem's reference with the bounds of this class; nothing where they are the strict ones.
std::optional<Reference> relaxed_reference(const Problem& problem, Precision precision);

}  // namespace opjury::harness
