#pragma once

// Views that bring other libraries' matrices and weights into our operators' forms.

#include "harness/case/case.h"

namespace opjury::harness {

void swap_axes(TensorSpec& spec, size_t first, size_t second);

// Where the strides allow no such view, the tensor becomes row-major.
void merge_with_next_axis(TensorSpec& spec, size_t axis);

// The product of NumPy's matmul as a dot or one gemm. Where one B serves a batch of A, the batch
// joins A's rows; otherwise the case is one product of the batch.
Case matmul_case(TensorSpec a, TensorSpec b);

}  // namespace opjury::harness
