#include "harness/targets/target.h"
#include "harness/version.h"
#include "ops/run.h"

namespace opjury::harness {
namespace {

ops::Context context_for(const Invocation& invocation) {
  const Execution& execution = invocation.execution;
  return {static_cast<int>(execution.threads), execution.variant, execution.split_finely,
          invocation.allocator};
}

class CpuTarget final : public Target {
 public:
  TargetInfo info() const override {
    const std::vector<std::string_view> names = ops::operator_names();
    return {.version = kVersion,
            .variants = ops::instruction_sets(),
            .timed_variants = {ops::instruction_sets().front()},
            .scope = {.ops = {names.begin(), names.end()}}};
  }

  std::vector<TensorSpec> infer(const Call& call, std::span<const Dims> out) override {
    std::vector<TensorSpec> outputs = ops::infer(call);
    for (size_t i = 0; i < std::min(out.size(), outputs.size()); ++i) {
      if (is_known(outputs[i])) ops::check_output_strides(*outputs[i].shape, out[i]);
    }
    return outputs;
  }

  void run(const Invocation& invocation, std::vector<Tensor>& outputs) override {
    ops::run(invocation.call.op, invocation.call.attrs, invocation.inputs, outputs,
             context_for(invocation));
  }

  std::function<void()> prepare(const Invocation& invocation,
                                std::vector<Tensor>& outputs) override {
    const ops::Plan plan(invocation.call.op, invocation.call.attrs, invocation.inputs, outputs,
                         context_for(invocation));
    return [plan, &invocation, &outputs] { plan.run(invocation.inputs, outputs); };
  }
};

}  // namespace

std::unique_ptr<Target> make_cpu_target() { return std::make_unique<CpuTarget>(); }

}  // namespace opjury::harness
