#pragma once

// What no kernel can do without, for a valid call of known sizes.

#include "harness/case/case.h"

namespace opjury::harness {

// Without those of padding, and of keys that `causal` and `window` hide.
double least_multiply_adds(const Case& test);

// False for an input of which only the shape matters.
bool must_read(const Case& test, size_t input);

}  // namespace opjury::harness
