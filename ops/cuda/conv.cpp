// conv, conv_transpose and gemm.

#include "ops/cuda/copy.h"
#include "ops/cuda/implicit_gemm.h"
#include "ops/cuda/window.h"

namespace opjury::ops::cuda {
namespace {

// W is [M, C / group, k...], or [C, M / group, k...] when transposed.
void set_weights(Window& window, const Tensor& weights) {
  window.weights = image_of(weights, weights.rank() - 2);
  window.weights_group_stride = weights.shape()[0] / window.groups * window.weights.batch;
  if (window.sliding == Sliding::transposed)
    std::swap(window.weights.batch, window.weights.channel);
}

Kernel prepare_convolution(const Request& request, Sliding sliding, const ConvProblem& problem) {
  const Queue queue(request.context);
  const Tensor& weights = request.inputs[1];
  const Tensor bias = request.inputs.size() > 2 ? scratch_copy(request.inputs[2], queue) : Tensor();
  Window window =
      window_of(WindowOp::convolve, sliding, problem, request.inputs[0], request.outputs[0]);
  window.groups = problem.group;
  window.channels = problem.channels / problem.group;
  window.filters = problem.filters / problem.group;
  window.bias = bias.bytes();
  set_weights(window, weights);

  if (const std::optional<GemmPlan> plan =
          suits_stencil(window) ? std::nullopt : GemmPlan::of(window, queue)) {
    return [plan, bias, packed = plan->pack(weights.bytes())](Tensors inputs, Tensors outputs) {
      plan->run(inputs[0].bytes(), packed, bias.bytes(), outputs[0].bytes());
    };
  }
  // Neighbouring threads then read neighbouring weights, if they read different ones.
  const Dims order = channels_last_order(weights.rank(), 0);
  const Tensor own = scratch_copy(weights, queue, strides_in_order(weights.shape(), order));
  set_weights(window, own);
  return [window, own, bias, stream = queue.stream](Tensors inputs, Tensors outputs) {
    run_window(window, inputs, outputs, stream);
  };
}

// A matrix as an image of one pixel for each row.
Image rows_as_pixels(const Tensor& matrix) {
  const Image plain = image_of(matrix, 1);
  return {matrix.bytes(), 0, plain.spatial[2], {0, 0, plain.channel}};
}

}  // namespace

Kernel prepare_conv(const Request& request) {
  return prepare_convolution(request, Sliding::forward, resolve_conv(request.call));
}

Kernel prepare_conv_transpose(const Request& request) {
  return prepare_convolution(request, Sliding::transposed, resolve_conv_transpose(request.call));
}

// A convolution of a line of M pixels with a kernel of 1. B may differ in each run.
Kernel prepare_gemm(const Request& request) {
  const Queue queue(request.context);
  const Tensor& a = request.inputs[0];
  const Tensor& b = request.inputs[1];
  Window window{.dtype = a.dtype(),
                .channels = a.shape()[1],
                .filters = b.shape()[1],
                .y = rows_as_pixels(request.outputs[0])};
  window.axes[2].input = window.axes[2].output = a.shape()[0];
  if (window.channels > 0) {
    window.x = rows_as_pixels(a);
    const Image rows = rows_as_pixels(b);
    window.weights = {nullptr, rows.channel, rows.spatial[2]};
  }
  if (const std::optional<GemmPlan> plan = GemmPlan::of(window, queue)) {
    return [plan](Tensors inputs, Tensors outputs) {
      plan->run(inputs[0].bytes(), plan->pack(inputs[1].bytes()), nullptr, outputs[0].bytes());
    };
  }
  return [window, stream = queue.stream](Tensors inputs, Tensors outputs) {
    Window product = window;
    product.weights.data = inputs[1].bytes();
    run_window(product, inputs, outputs, stream);
  };
}

}  // namespace opjury::ops::cuda
