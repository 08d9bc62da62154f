#pragma once

// The fill `structured`, of fill version 3: the values for which libraries take short cuts, such as
// symmetric or diagonal matrices. Like every fill, it is part of the case format.

#include "oracles/values.h"

namespace opjury::harness {

// A seed's structure is its remainder by kStructures. Matrices lie on the last two axes.
enum class Structure : uint8_t {
  symmetric,
  hermitian,
  skew,
  upper,
  lower,
  diagonal,
  scaled_identity,
  permutation,
  banded,
  repeats,            // of rows, columns, matrices or one value
  zero_lines,         // whole rows or columns
  zeros_against_nan,  // one input has many zeros, and the others NaNs or infinities
  magnitudes,         // each element has an exponent of its own, most of them small
  offset,             // the smallest spread that the error of a sum leaves visible
  last_extremes,      // the last two elements outweigh all the others
  ramp,
};
inline constexpr uint64_t kStructures = static_cast<uint64_t>(Structure::ramp) + 1;

// Fills input number `input` of `inputs`. Floats are not yet rounded to their dtype.
void fill_by_structure(uint64_t seed, size_t input, size_t inputs, Values& values);

}  // namespace opjury::harness
