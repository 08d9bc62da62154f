// opjury with the emulation in the place of the GPU, for tests. Its `cuda` and `cudnn` need the
// stand-in libraries. `emulation` runs the kernels on the arena itself, against its guard pages.

#include "harness/frontends/cli/cli.h"
#include "harness/operators/registry.h"
#include "ops/cuda/emulation/threads.h"
#include "ops/run.h"

namespace opjury::harness {
namespace {

std::vector<Tensor> seen_on(Device device, std::span<const Tensor> tensors) {
  std::vector<Tensor> views;
  for (const Tensor& tensor : tensors) {
    views.push_back(
        Tensor::view(device, tensor.dtype(), tensor.bytes(), tensor.shape(), tensor.strides()));
  }
  return views;
}

class EmulationTarget final : public Target {
 public:
  TargetInfo info() const override {
    return {.variants = {"forwards", "backwards"},
            .timed_variants = {"forwards"},
            .scope = {.ops = core_operators(), .shape_only_calls = false, .unknown_sizes = false},
            .infers = false};
  }

  void run(const Invocation& invocation, std::vector<Tensor>& outputs) override {
    ops::cuda::emulation::runs_backwards = invocation.execution.variant == "backwards";
    results_ = seen_on(Device::cuda(), outputs);
    ops::run(
        invocation.call.op, invocation.call.attrs, seen_on(Device::cuda(), invocation.inputs),
        results_,
        {.split_finely = invocation.execution.split_finely, .allocator = invocation.allocator});
    outputs = seen_on(Device::cpu(), results_);
  }

 private:
  std::vector<Tensor> results_;  // they may own what the outputs view
};

}  // namespace
}  // namespace opjury::harness

int main(int argc, char** argv) {
  using namespace opjury::harness;
  TargetTable targets = builtin_targets();
  targets.push_back({"emulation", "opjury's CUDA kernels, emulated on the host",
                     [] { return std::make_unique<EmulationTarget>(); }});
  return run_program(argc, argv, targets);
}
