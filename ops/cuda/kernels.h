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
Kernel prepare_conv(const Request& request);
Kernel prepare_conv_transpose(const Request& request);
Kernel prepare_max_pool(const Request& request);
Kernel prepare_avg_pool(const Request& request);
Kernel prepare_adaptive_avg_pool(const Request& request);
Kernel prepare_concat(const Request& request);
Kernel prepare_stack(const Request& request);
Kernel prepare_gemm(const Request& request);
Kernel prepare_dot(const Request& request);
Kernel prepare_activation(const Request& request);
Kernel prepare_abs(const Request& request);
Kernel prepare_reshape(const Request& request);
Kernel prepare_index_select(const Request& request);
Kernel prepare_reflection_pad(const Request& request);
Kernel prepare_reduce_max(const Request& request);
Kernel prepare_reduce_min(const Request& request);
Kernel prepare_var_mean(const Request& request);
Kernel prepare_inverse(const Request& request);
Kernel prepare_eigh(const Request& request);
Kernel prepare_bernoulli(const Request& request);

}  // namespace opjury::ops::cuda
