#pragma once

// Views that bring other libraries' matrices and weights into our operators' forms.

#include "harness/case/case.h"

namespace opjury::harness {

void swap_axes(TensorSpec& spec, size_t first, size_t second);

// Where the strides allow no such view, the tensor becomes row-major.
void merge_with_next_axis(TensorSpec& spec, size_t axis);

// NumPy's matmul as ours, for which a vector becomes a matrix.
Case matmul_case(TensorSpec a, TensorSpec b);

// The same as a dot or one gemm, and then as a matmul if it has a batch. Where one B serves a batch
// of A, the batch joins the gemm's rows; otherwise the gemm is one product of the batch.
std::vector<Case> product_cases(const TensorSpec& a, const TensorSpec& b);

inline bool is_byte(DType dtype) { return dtype == DType::u8 || dtype == DType::i8; }

// Why a quantised product is skipped whose scales have no place in ours.
inline constexpr const char* kOtherScales =
    "its scales or zero points vary by more than the weights' output channel";

// The qlinear form of a conv or a matmul of bytes.
Case quantised_case(const Case& product, bool is_per_channel, DType result);

}  // namespace opjury::harness
