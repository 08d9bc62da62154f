#pragma once

// The values of inputs that a case gives no data. They are part of the case format: a change to
// what any seed gives is a new fill version, beside this one.

#include <cstdint>
#include <vector>

#include "harness/case/case.h"

namespace opjury::harness {

// Seeds that differ by a multiple of this give other values of the same pattern.
inline constexpr uint64_t kFillPatterns = 16;

// Counter-based: 64 bits that depend on these three numbers alone.
uint64_t fill_bits(uint64_t seed, uint64_t stream, uint64_t counter);

// Every input's values, given or filled. The operator's own rules apply only to a valid call.
std::vector<Values> input_values(const Case& test, bool is_valid);

}  // namespace opjury::harness
