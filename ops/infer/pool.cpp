#include <algorithm>

#include "ops/infer/inference.h"
#include "ops/infer/spatial.h"

namespace opjury::ops {
namespace {

PoolProblem resolve_pool_window(const TensorSpec& x, const AttributeReader& attrs) {
  const Dims& kernel = attrs.list("kernel_shape");
  PoolProblem problem{split_spatial(x, std::ssize(kernel))};
  if (std::ranges::min(kernel) < 1) {
    reject("kernel sizes are at least 1", "kernel_shape is {}", list_text(kernel));
  }
  const AutoPad auto_pad = read_window(attrs, kernel, problem);
  const bool ceil_mode = attrs.flag("ceil_mode");
  for (WindowAxis& axis : problem.axes) slide_window(axis, auto_pad, ceil_mode);
  return problem;
}

}  // namespace

PoolProblem resolve_max_pool(const Call& call) {
  const AttributeReader attrs(call, {"kernel_shape", "strides", "dilations", "pads", "auto_pad",
                                     "ceil_mode", "return_indices"});
  PoolProblem problem = resolve_pool_window(only_input(call, kFloats | kIntegers), attrs);
  problem.return_indices = attrs.flag("return_indices");
  return problem;
}

PoolProblem resolve_avg_pool(const Call& call) {
  const AttributeReader attrs(call, {"kernel_shape", "strides", "dilations", "pads", "auto_pad",
                                     "ceil_mode", "count_include_pad", "divisor_override"});
  PoolProblem problem = resolve_pool_window(only_input(call, kFloats), attrs);
  problem.count_include_pad = attrs.flag("count_include_pad");
  if (attrs.has("divisor_override")) {
    const int64_t divisor = attrs.integer("divisor_override");
    if (divisor < 1) reject("divisor_override is positive", "it is {}", divisor);
    problem.divisor_override = divisor;
  }
  return problem;
}

Specs infer_max_pool(const Call& call) {
  const PoolProblem problem = resolve_max_pool(call);
  const TensorSpec values = spatial_output(call.inputs[0], problem, problem.channels);
  if (!problem.return_indices) return {values};
  return {values, {DType::i64, values.shape, values.strides}};
}

Specs infer_avg_pool(const Call& call) {
  const PoolProblem problem = resolve_avg_pool(call);
  return {spatial_output(call.inputs[0], problem, problem.channels)};
}

}  // namespace opjury::ops
