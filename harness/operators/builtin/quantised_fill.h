#pragma once

#include "harness/case/case.h"

namespace opjury::harness {

// Fills one input of a quantised product, in step with the others: the scales are such that few
// results saturate. The weights' channels lie along `w_axis`.
void fill_quantised(int64_t w_axis, const Case& test, size_t input, Values& values);

}  // namespace opjury::harness
