#pragma once

// The valid calls of `attention`, and their values.

#include "harness/operators/builtin/common.h"

namespace opjury::harness {

inline constexpr size_t kAttentionMask = 3;  // its position among the inputs

void draw_attention(Choices& choices, DType dtype, Case& test);
void draw_attention_layer(Choices& choices, DType dtype, Case& test);

void fill_attention(const Case& test, size_t input, Values& values);

}  // namespace opjury::harness
