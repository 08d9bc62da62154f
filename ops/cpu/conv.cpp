// conv and conv_transpose, as sliding problems.

#include "ops/cpu/window/drivers.h"

namespace opjury::ops::cpu {
namespace {

Filters filters_of(const Request& request, const ConvProblem& conv, bool is_transposed) {
  const Tensor& w = request.inputs[1];
  Filters filters{.weights = address_of(w),
                  .group_stride = w.shape()[0] / conv.group * stride_of(w, 0),
                  .filter_stride = stride_of(w, is_transposed ? 1 : 0),
                  .channel_stride = stride_of(w, is_transposed ? 0 : 1)};
  for (int64_t axis = 2; axis < w.rank(); ++axis) {
    filters.kernel[kPixelAxes - w.rank() + axis] = w.shape()[axis];
    filters.tap_strides[kPixelAxes - w.rank() + axis] = stride_of(w, axis);
  }
  if (request.inputs.size() == 3) {
    filters.bias = address_of(request.inputs[2]);
    filters.bias_stride = stride_of(request.inputs[2], 0);
  }
  return filters;
}

Kernel prepare_convolution(const Request& request, const ConvProblem& conv, bool is_transposed) {
  const Machine machine(request.context, request.call);
  if (request.outputs[0].size() == 0) return do_nothing;
  SlidingProblem problem{
      .op = WindowOp::convolve,
      .accumulator = accumulator_of(request.inputs[0].dtype()),
      .axes = sliding_axes(conv, is_transposed ? transposed_conv_axis : conv_axis),
      .x = {request.inputs[0], conv.batched},
      .y = {request.outputs[0], conv.batched},
      .groups = conv.group,
      .channels = conv.channels / conv.group,
      .filters = conv.filters / conv.group,
      .operands = filters_of(request, conv, is_transposed)};
  if (request.context.winograd && takes_winograd(request.call))
    return slide_by_winograd(machine, problem);
  problem.merge_pointwise_axes();
  return slide_fastest(machine, problem);
}

}  // namespace

bool takes_winograd(const Call& call) {
  if (call.op != "conv") return false;
  const ConvProblem conv = resolve_conv(call);
  return conv.group == 1 && conv.axes.size() == 2 &&
         std::ranges::all_of(conv.axes, [](const WindowAxis& axis) {
           return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
         });
}

Kernel prepare_conv(const Request& request) {
  return prepare_convolution(request, resolve_conv(request.call), false);
}

Kernel prepare_conv_transpose(const Request& request) {
  return prepare_convolution(request, resolve_conv_transpose(request.call), true);
}

}  // namespace opjury::ops::cpu
