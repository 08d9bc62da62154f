#pragma once

#include "harness/case/choices.h"
#include "harness/problem/scope.h"

namespace opjury::harness {

// Permuted, gapped or, with `may_overlap`, broadcast.
Dims draw_any_strides(Choices& choices, const Dims& shape, bool may_overlap);

// Draws the strides of each input and, for these outputs, whether and how the caller provides them.
// `outputs` is empty for an invalid call.
void draw_layouts(Choices& choices, const Scope& scope, std::span<const TensorSpec> outputs,
                  Case& test);

}  // namespace opjury::harness
