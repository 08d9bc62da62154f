#pragma once

// Each operator's shape inference. An output without strides is dense row-major.

#include <vector>

#include "ops/call.h"

namespace opjury::ops {

using Specs = std::vector<TensorSpec>;

Specs infer_conv(const Call& call);
Specs infer_conv_transpose(const Call& call);
Specs infer_max_pool(const Call& call);
Specs infer_avg_pool(const Call& call);
Specs infer_adaptive_avg_pool(const Call& call);
Specs infer_concat(const Call& call);
Specs infer_stack(const Call& call);
Specs infer_gemm(const Call& call);
Specs infer_dot(const Call& call);
Specs infer_activation(const Call& call);
Specs infer_abs(const Call& call);
Specs infer_reshape(const Call& call);
Specs infer_index_select(const Call& call);
Specs infer_reflection_pad(const Call& call);
Specs infer_reduce_extreme(const Call& call);
Specs infer_var_mean(const Call& call);
Specs infer_inverse(const Call& call);
Specs infer_eigh(const Call& call);
Specs infer_bernoulli(const Call& call);

// The strides under which X's own memory is reshape's output, if there are any.
std::optional<Dims> reshape_view_strides(const TensorSpec& x, const Dims& shape);

}  // namespace opjury::ops
