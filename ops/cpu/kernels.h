#pragma once

// Each operator's CPU kernel, in two steps: prepare once for a shape, then run.

#include <functional>
#include <span>

#include "ops/call.h"
#include "ops/context.h"

namespace opjury::ops::cpu {

// A call that inference has accepted. The outputs have the inferred dtypes and shapes and any
// strides that do not overlap. They may be empty.
struct Request {
  const Call& call;
  std::span<const Tensor> inputs;
  std::span<const Tensor> outputs;
  const Context& context;
};

// Takes tensors with the dtypes, shapes and strides of its Request. It keeps no reference to the
// Request, and may run on several threads at once.
using Kernel = std::function<void(std::span<const Tensor> inputs, std::span<const Tensor> outputs)>;

// Whether Context::winograd applies to a valid call.
bool takes_winograd(const Call& call);

// The convolutions read their weights and bias when prepared, and only X when run.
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

}  // namespace opjury::ops::cpu
