#pragma once

#include <cmath>

#include "oracles/values.h"

namespace opjury::naive {

// Whether element `a` is a better maximum (or, without `largest`, minimum) than element `b`.
// A NaN beats every number.
inline bool beats(const Values& x, int64_t a, int64_t b, bool largest = true) {
  if (is_integer(x.dtype)) {
    return largest ? x.integers[a] > x.integers[b] : x.integers[a] < x.integers[b];
  }
  if (std::isnan(x.reals[a])) return !std::isnan(x.reals[b]);
  return largest ? x.reals[a] > x.reals[b] : x.reals[a] < x.reals[b];
}

}  // namespace opjury::naive
