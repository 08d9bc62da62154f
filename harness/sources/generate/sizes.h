#pragma once

// Making a small valid case large in one way.

#include "harness/case/case.h"
#include "harness/case/choices.h"

namespace opjury::harness {

// Whether the case is valid, and takes no more than `budget` multiplications to judge.
bool is_affordable(const Case& test, double budget);

// Several extents of a vector or more at once, as in a real layer, where kernels take their fast
// paths.
void make_bulky(Choices& choices, Case& test);

// One extent at or just past a power of two up to 2^17, with the others as small as they must be.
void push_to_frontier(Choices& choices, Case& test);

// Sizes up to 2^62, for inference alone.
void make_huge(Choices& choices, Case& test);

// For the huge tier, on a case that has its layouts. The first gives one tensor a stride that takes
// its offsets past 2^31. The second spreads the batch so far, and is false where it cannot.
void stretch_stride(Choices& choices, Case& test);
bool spread_batch(Choices& choices, Case& test);

}  // namespace opjury::harness
