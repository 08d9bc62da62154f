// max_pool, avg_pool and adaptive_avg_pool, as sliding problems.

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

// A global average of contiguous planes sums each along its memory. Other averages slide.
Kernel prepare_average(const Machine& machine, const SlidingProblem& problem) {
  const Arithmetic& arithmetic = machine.isa().arithmetic(problem.accumulator);
  LoopNest plane;
  bool is_global = true;
  double counted = 1;
  for (int i = kDepth; i < kPixelAxes; ++i) {
    const SlidingAxis& axis = problem.axes[i];
    plane.push({axis.inputs, problem.x.strides[i], 0});
    is_global = is_global && axis.outputs == 1 && axis.window(0).taps == axis.inputs;
    counted *= static_cast<double>(axis.window(0).counted);
  }
  const int64_t count = plane.steps();
  if (!is_global || problem.x.dtype != problem.accumulator || count < arithmetic.lanes ||
      !plane.order_by(&Loop::from).is_dense(&Loop::from)) {
    return slide_fastest(machine, problem);
  }
  const Loop images{problem.axes[kBatch].outputs, problem.x.strides[kBatch],
                    problem.y.strides[kBatch]};
  const Loop channels{problem.groups, problem.x.channel_stride, problem.y.channel_stride};
  const int threads =
      machine.threads_for_bytes(images.size * channels.size * count * size_of(problem.accumulator));
  const double scale = problem.average_scale(counted);
  return [=, &arithmetic](Tensors inputs, Tensors outputs) {
    parallel_for(threads, channels.size, [&](Range share) {
      for_each_step(images, channels.after(share.begin, {}), [&](Offsets at) {
        arithmetic.sum_rows((address_of(inputs[0]) + at.from).bytes,
                            (address_of(outputs[0]) + at.to).bytes,
                            {share.size(), channels.from, channels.to}, count, scale);
      });
    });
  };
}

}  // namespace

Kernel prepare_max_pool(const Request& request) {
  const Machine machine(request.context);
  if (request.outputs[0].size() == 0) return do_nothing;
  const PoolProblem pool = resolve_max_pool(request.call);
  SlidingProblem problem = fixed_pool_problem(request, WindowOp::maximum, pool);
  if (pool.return_indices) problem.indices = Image(request.outputs[1], pool.batched);
  if (problem.x.dtype == DType::i64) return max_pool_of_i64(machine, problem);
  // Indices are held as floats too.
  const int64_t plane = problem.axes[kDepth].inputs * problem.index_strides()[kDepth];
  if (pool.return_indices && plane > 1 << 24) problem.accumulator = DType::f64;
  return slide_fastest(machine, problem);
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
  return prepare_average(machine, problem);
}

Kernel prepare_adaptive_avg_pool(const Request& request) {
  const Machine machine(request.context);
  if (request.outputs[0].size() == 0) return do_nothing;
  const SpatialProblem pool = resolve_adaptive_avg_pool(request.call);
  return prepare_average(machine,
                         pool_problem(request, WindowOp::average, pool, adaptive_pool_axis));
}

}  // namespace opjury::ops::cpu
