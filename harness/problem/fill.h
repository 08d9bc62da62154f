#pragma once

// The values of inputs that a case gives no data. They are part of the case format: a change to
// what any seed gives is a new fill version, beside this one.

#include <cstdint>
#include <vector>

#include "harness/case/case.h"
#include "harness/case/fill_bits.h"

namespace opjury::harness {

// Seeds that differ by a multiple of this give other values of the same pattern.
inline constexpr uint64_t kFillPatterns = 16;

// Every input's values, given or filled. The operator's own rules apply only to a valid call.
std::vector<Values> input_values(const Case& test, bool is_valid);

}  // namespace opjury::harness
