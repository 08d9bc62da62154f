#pragma once

// The fill `classes`, of fill version 2: each input gets a class of data of its own, such as
// sparse, tiny or offset. Like every fill, it is part of the case format.

#include "oracles/values.h"

namespace opjury::harness {

// A seed's bits from this one up choose the classes, and all its bits the values.
inline constexpr int kClassShift = 24;

// Of a float dtype, not yet rounded to it.
void fill_reals_by_class(uint64_t seed, size_t input, Values& values);
// Both ends are included.
void fill_integers_by_class(uint64_t seed, size_t input, int64_t lowest, int64_t highest,
                            Values& values);

// The decisions about one input that stay when only the low bits of its seed change.
uint64_t class_roll(uint64_t seed, size_t input, uint64_t question, uint64_t bound);

}  // namespace opjury::harness
