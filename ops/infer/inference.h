#pragma once

// Each operator's shape inference. An output without strides is dense row-major.

#include <vector>

#include "ops/call.h"

namespace opjury::ops {

using Specs = std::vector<TensorSpec>;

using Infer = Specs(const Call& call);
Infer infer_conv, infer_conv_transpose, infer_max_pool, infer_avg_pool, infer_adaptive_avg_pool,
    infer_concat, infer_stack, infer_gemm, infer_dot, infer_activation, infer_abs, infer_reshape,
    infer_index_select, infer_reflection_pad, infer_reduce_extreme, infer_var_mean, infer_inverse,
    infer_eigh, infer_bernoulli;

// The strides under which X's own memory is reshape's output, if there are any.
std::optional<Dims> reshape_view_strides(const TensorSpec& x, const Dims& shape);

}  // namespace opjury::ops
