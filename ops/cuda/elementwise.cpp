// activation, abs and bernoulli.

#include "ops/cuda/device/elementwise.h"

#include <fmt/core.h>

#include "ops/cuda/kernels.h"
#include "ops/cuda/loops.h"
#include "ops/cuda/queue.h"
#include "ops/infer/problems.h"

namespace opjury::ops::cuda {
namespace {

void run_mapping(Mapping mapping, const Tensor& x, const Tensor& y, Stream stream) {
  const bool needs_index = mapping.op == MapOp::bernoulli;
  const Loops loops = simplified(loops_over(x.shape(), y.strides(), x.strides(),
                                            needs_index ? row_major_strides(x.shape()) : Dims{}));
  const auto lanes = static_cast<int>(kVectorBytes / size_of(x.dtype()));
  const bool is_wide =
      has_vectors(loops, needs_index ? 3 : 2, lanes) && are_aligned({x.bytes(), y.bytes()});
  mapping.dtype = x.dtype();
  mapping.x = x.bytes();
  mapping.y = y.bytes();
  mapping.walk = walk_of(loops, is_wide ? lanes : 1);
  launch(mapping, stream);
}

Kernel prepare_mapping(const Request& request, const Mapping& mapping) {
  return [mapping, stream = request.context.stream](Tensors inputs, Tensors outputs) {
    run_mapping(mapping, inputs[0], outputs[0], stream);
  };
}

double download_probability(const Tensor& x, int64_t index, const Queue& queue) {
  int64_t offset = 0;
  for (int64_t axis = x.rank() - 1; axis >= 0; index /= x.shape()[axis--])
    offset += index % x.shape()[axis] * x.strides()[axis];
  return visit_dtype(x.dtype(), [&]<class T>(T) {
    if constexpr (is_real_float(kDTypeOf<T>))
      return static_cast<double>(queue.download(x.data<T>() + offset));
    return 0.0;
  });
}

}  // namespace

Kernel prepare_activation(const Request& request) {
  const ActivationProblem problem = resolve_activation(request.call);
  return prepare_mapping(request, {MapOp::activation, problem.mode, problem.alpha});
}

Kernel prepare_abs(const Request& request) { return prepare_mapping(request, {MapOp::abs}); }

Kernel prepare_bernoulli(const Request& request) {
  const int64_t seed = resolve_bernoulli_seed(request.call);
  return [seed, queue = Queue(request.context)](Tensors inputs, Tensors outputs) {
    const FirstFault fault(queue);
    run_mapping({.op = MapOp::bernoulli, .seed = seed, .fault = fault.address()}, inputs[0],
                outputs[0], queue.stream);
    if (const std::optional<int64_t> index = fault.position()) {
      throw InvalidValues(
          "a probability is in [0, 1]",
          fmt::format("element {} is {}", *index, download_probability(inputs[0], *index, queue)));
    }
  };
}

}  // namespace opjury::ops::cuda
