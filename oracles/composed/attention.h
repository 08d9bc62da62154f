#pragma once

#include "oracles/naive/checks.h"

namespace opjury::composed {

// A valid call of `attention`, for its oracle and for the adapters of other libraries.
struct AttentionCall {
  int64_t batch, heads, key_heads, queries, keys, depth, value_depth;
  double scale;
  std::optional<double> softcap{};
  // With `causal`, the position of query 0 among the keys.
  std::optional<int64_t> first_position{};
  std::optional<int64_t> window{};

  // As far as `causal` and `window` decide it.
  bool sees(int64_t query, int64_t key) const {
    if (!first_position) return true;
    const int64_t distance = query + *first_position - key;
    return distance >= 0 && distance < window.value_or(INT64_MAX);
  }
};

// Throws InvalidCall. A size that no input gives is kUnknown.
AttentionCall read_attention(const naive::Checker& check);

}  // namespace opjury::composed
