#pragma once

// Rules shared by the operators on [N, C, spatial...] tensors.

#include "ops/infer/problems.h"
#include "ops/infer/rules.h"

namespace opjury::ops {

// Splits X into batch, channels and `n` spatial axes. An unknown rank gives unknown sizes.
SpatialProblem split_spatial(const TensorSpec& x, int64_t n);

// Reads `strides`, `dilations`, `pads` and `auto_pad` into the axes.
AutoPad read_window(const AttributeReader& attrs, const Dims& kernel, SpatialProblem& problem);

// `dilation * (kernel - 1) + 1`
int64_t dilated_kernel(const WindowAxis& axis);

// Sets the output size of a convolution or pool and, for SAME_*, its pads.
void slide_window(WindowAxis& axis, AutoPad auto_pad, bool ceil_mode);

// The output for `x`: channels-last where `x` is.
TensorSpec spatial_output(const TensorSpec& x, const SpatialProblem& problem, int64_t channels);

}  // namespace opjury::ops
