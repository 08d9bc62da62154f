#pragma once

// The operators that have a kernel.

#include <string_view>

#include "ops/cpu/kernels.h"
#include "ops/infer/inference.h"

namespace opjury::ops {

struct Operator {
  std::string_view name;
  Infer* infer;
  cpu::Prepare* prepare_cpu;
  // For an operator whose output can be a view of its first input: that view's strides.
  std::optional<Dims> (*view_strides)(const TensorSpec& x, const Dims& shape) = nullptr;
};

inline constexpr Operator kOperators[] = {
    {"conv", infer_conv, cpu::prepare_conv},
    {"conv_transpose", infer_conv_transpose, cpu::prepare_conv_transpose},
    {"max_pool", infer_max_pool, cpu::prepare_max_pool},
    {"avg_pool", infer_avg_pool, cpu::prepare_avg_pool},
    {"adaptive_avg_pool", infer_adaptive_avg_pool, cpu::prepare_adaptive_avg_pool},
    {"concat", infer_concat, cpu::prepare_concat},
    {"stack", infer_stack, cpu::prepare_stack},
    {"gemm", infer_gemm, cpu::prepare_gemm},
    {"dot", infer_dot, cpu::prepare_dot},
    {"activation", infer_activation, cpu::prepare_activation},
    {"abs", infer_abs, cpu::prepare_abs},
    {"reshape", infer_reshape, cpu::prepare_reshape, reshape_view_strides},
    {"index_select", infer_index_select, cpu::prepare_index_select},
    {"reflection_pad", infer_reflection_pad, cpu::prepare_reflection_pad},
    {"reduce_max", infer_reduce_extreme, cpu::prepare_reduce_max},
    {"reduce_min", infer_reduce_extreme, cpu::prepare_reduce_min},
    {"var_mean", infer_var_mean, cpu::prepare_var_mean},
    {"inverse", infer_inverse, cpu::prepare_inverse},
    {"eigh", infer_eigh, cpu::prepare_eigh},
    {"bernoulli", infer_bernoulli, cpu::prepare_bernoulli},
};

}  // namespace opjury::ops
