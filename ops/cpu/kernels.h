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
// The same for Context::flush_to_zero.
bool takes_pairs(const Call& call);

// The convolutions read their weights and bias when prepared, and only X when run.
using Prepare = Kernel(const Request& request);
Prepare prepare_conv, prepare_conv_transpose, prepare_max_pool, prepare_avg_pool,
    prepare_adaptive_avg_pool, prepare_concat, prepare_stack, prepare_gemm, prepare_dot,
    prepare_activation, prepare_abs, prepare_reshape, prepare_index_select, prepare_reflection_pad,
    prepare_reduce_max, prepare_reduce_min, prepare_var_mean, prepare_inverse, prepare_eigh,
    prepare_bernoulli;

}  // namespace opjury::ops::cpu
