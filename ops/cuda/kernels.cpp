#include "ops/cuda/kernels.h"

#include <algorithm>

#include "ops/cuda/runtime.h"
#include "ops/error.h"

namespace opjury::ops::cuda {
namespace {

struct Entry {
  std::string_view name;
  cpu::Prepare* prepare;
  // Whether an input's values can be wrong though the output is empty.
  bool runs_when_empty = false;
};

constexpr Entry kEntries[] = {
    {"conv", prepare_conv},
    {"conv_transpose", prepare_conv_transpose},
    {"max_pool", prepare_max_pool},
    {"avg_pool", prepare_avg_pool},
    {"adaptive_avg_pool", prepare_adaptive_avg_pool},
    {"concat", prepare_concat},
    {"stack", prepare_stack},
    {"gemm", prepare_gemm},
    {"dot", prepare_dot},
    {"activation", prepare_activation},
    {"abs", prepare_abs},
    {"reshape", prepare_reshape},
    {"index_select", prepare_index_select, true},
    {"reflection_pad", prepare_reflection_pad},
    {"reduce_max", prepare_reduce_max},
    {"reduce_min", prepare_reduce_min},
    {"var_mean", prepare_var_mean},
    {"inverse", prepare_inverse},
    {"eigh", prepare_eigh},
    {"bernoulli", prepare_bernoulli},
};

}  // namespace

Kernel prepare(const Request& request) {
  const Entry* entry = std::ranges::find(kEntries, request.call.op, &Entry::name);
  if (entry == std::end(kEntries)) throw Unsupported(request.call.op + " has no CUDA kernel");
  if (request.outputs[0].size() == 0 && !entry->runs_when_empty) return [](Tensors, Tensors) {};
  const int device = request.inputs[0].device().index;
  const DeviceScope preparing(device);
  return [device, kernel = entry->prepare(request)](Tensors inputs, Tensors outputs) {
    const DeviceScope running(device);
    kernel(inputs, outputs);
  };
}

}  // namespace opjury::ops::cuda
