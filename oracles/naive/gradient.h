#pragma once

// The gradients of operators. Such a call is the operator's own, with dY as one more input.

#include "oracles/naive/naive.h"

namespace opjury::naive {

// No operator has more inputs with a gradient. What follows them is a mask.
inline constexpr size_t kMostGradients = 3;

// The operator's own call, within its gradient's.
inline Call forward_call(Call gradient) {
  gradient.inputs.pop_back();
  return gradient;
}

// `forward` has the operator's own `outputs` and `terms`, and computes the gradients. For that it
// gets the operator's own call, but all the inputs' values.
Oracle gradient_oracle(const Oracle& forward);
// For the gradient of a sum of products, where dX sums dY times W, and dW sums dY times X.
Oracle allowing_for_factoring(Oracle gradient);

// These follow the taps of the forward loops backwards.
Oracle conv_gradient(), conv_transpose_gradient(), max_pool_gradient(), avg_pool_gradient(),
    adaptive_avg_pool_gradient();

}  // namespace opjury::naive
