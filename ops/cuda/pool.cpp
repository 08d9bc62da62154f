// max_pool, avg_pool and adaptive_avg_pool.

#include "ops/cuda/reduce.h"
#include "ops/cuda/window.h"

namespace opjury::ops::cuda {
namespace {

bool covers_input_once(const WindowAxis& axis) {
  return axis.output == 1 && axis.kernel == axis.input && axis.dilation == 1 && axis.pad_begin == 0;
}

Kernel prepare_pool(const Request& request, WindowOp op, Sliding sliding, const PoolProblem& pool) {
  if (op == WindowOp::average && !pool.divisor_override &&
      std::ranges::all_of(pool.axes, covers_input_once)) {
    return prepare_global_average(request, std::ssize(pool.axes));
  }
  Window window = window_of(op, sliding, pool, request.inputs[0], request.outputs[0]);
  window.counts_padding = pool.count_include_pad;
  window.divisor = pool.divisor_override.value_or(0);
  if (pool.return_indices) window.indices = image_of(request.outputs[1], pool.axes.size());
  return [window, stream = request.context.stream](Tensors inputs, Tensors outputs) {
    run_window(window, inputs, outputs, stream);
  };
}

}  // namespace

Kernel prepare_max_pool(const Request& request) {
  return prepare_pool(request, WindowOp::maximum, Sliding::forward, resolve_max_pool(request.call));
}

Kernel prepare_avg_pool(const Request& request) {
  return prepare_pool(request, WindowOp::average, Sliding::forward, resolve_avg_pool(request.call));
}

Kernel prepare_adaptive_avg_pool(const Request& request) {
  PoolProblem pool{resolve_adaptive_avg_pool(request.call)};
  // Cells that divide the input evenly are the windows of an ordinary pool.
  Sliding sliding = Sliding::forward;
  for (WindowAxis& axis : pool.axes) {
    const int64_t cell = axis.input / axis.output;
    const bool is_even = axis.input % axis.output == 0;
    axis = {axis.input, axis.output, is_even ? cell : 1, is_even ? cell : 1};
    if (!is_even) sliding = Sliding::adaptive;
  }
  return prepare_pool(request, WindowOp::average, sliding, pool);
}

}  // namespace opjury::ops::cuda
