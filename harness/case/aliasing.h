#pragma once

#include <optional>

#include "oracles/values.h"

namespace opjury::harness {

// Gives elements that share a place under `spec`'s strides the first one's value. The result is
// the first element that this changed.
std::optional<int64_t> share_aliased_values(Values& values, const TensorSpec& spec);

}  // namespace opjury::harness
