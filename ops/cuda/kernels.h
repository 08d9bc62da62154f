#pragma once

// Each operator's CUDA kernel, in the same two steps as on the CPU. Both only queue work on the
// context's stream, but a kernel that must judge its input's values waits for the stream.

#include "ops/cpu/kernels.h"

namespace opjury::ops::cuda {

using cpu::Kernel;
using cpu::Request;
using Tensors = std::span<const Tensor>;

// For any operator, on the device that the request's tensors share.
Kernel prepare(const Request& request);

// These have that device current, and an output with elements (but for index_select).
cpu::Prepare prepare_conv, prepare_conv_transpose, prepare_max_pool, prepare_avg_pool,
    prepare_adaptive_avg_pool, prepare_concat, prepare_stack, prepare_gemm, prepare_dot,
    prepare_activation, prepare_abs, prepare_reshape, prepare_index_select, prepare_reflection_pad,
    prepare_reduce_max, prepare_reduce_min, prepare_var_mean, prepare_inverse, prepare_eigh,
    prepare_bernoulli;

}  // namespace opjury::ops::cuda
