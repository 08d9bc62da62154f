// max_pool, avg_pool and adaptive_avg_pool: describes the problem, and picks its driver.

#include "ops/cpu/window/drivers.h"

namespace opjury::ops::cpu {
namespace {

SlidingProblem pool_problem(const Request& request, WindowOp op, const SpatialProblem& pool,
                            const std::function<SlidingAxis(const WindowAxis&)>& make_axis) {
  return {.op = op,
          .accumulator = accumulator_of(request.inputs[0].dtype()),
          .axes = sliding_axes(pool, make_axis),
          .x = {request.inputs[0], pool.batched},
          .y = {request.outputs[0], pool.batched},
          .groups = pool.channels};
}

SlidingProblem fixed_pool_problem(const Request& request, WindowOp op, const PoolProblem& pool) {
  return pool_problem(request, op, pool, [&](const WindowAxis& axis) {
    return pool_axis(axis, pool.count_include_pad);
  });
}

}  // namespace

Kernel prepare_max_pool(const Request& request) {
  const Machine machine(request.context);
  if (request.outputs[0].size() == 0) return do_nothing;
  const PoolProblem pool = resolve_max_pool(request.call);
  const SlidingProblem problem = fixed_pool_problem(request, WindowOp::maximum, pool);
  if (pool.return_indices)
    return search_each_window(machine, problem, Image(request.outputs[1], pool.batched));
  if (problem.x.dtype == DType::i64) return search_each_window(machine, problem, std::nullopt);
  return slide_across_groups(machine, problem);
}

Kernel prepare_avg_pool(const Request& request) {
  const Machine machine(request.context);
  if (request.outputs[0].size() == 0) return do_nothing;
  const PoolProblem pool = resolve_avg_pool(request.call);
  SlidingProblem problem = fixed_pool_problem(request, WindowOp::average, pool);
  problem.divisor_override = pool.divisor_override;
  // A divisor that counts padding can be so large that its reciprocal underflows f32.
  double most_taps = 1;
  for (const WindowAxis& axis : pool.axes) most_taps *= static_cast<double>(axis.kernel);
  if (most_taps > 0x1p120) problem.accumulator = DType::f64;
  return slide_across_groups(machine, problem);
}

Kernel prepare_adaptive_avg_pool(const Request& request) {
  const Machine machine(request.context);
  if (request.outputs[0].size() == 0) return do_nothing;
  const SpatialProblem pool = resolve_adaptive_avg_pool(request.call);
  return slide_across_groups(machine,
                             pool_problem(request, WindowOp::average, pool, adaptive_pool_axis));
}

}  // namespace opjury::ops::cpu
