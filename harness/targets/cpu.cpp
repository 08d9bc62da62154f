#include "harness/targets/target.h"
#include "harness/version.h"
#include "ops/cpu/kernels.h"
#include "ops/run.h"

namespace opjury::harness {
namespace {

// A variant is an instruction set, or "winograd on" one.
ops::Context context_for(const Invocation& invocation) {
  const Execution& execution = invocation.execution;
  const bool is_winograd = execution.variant.starts_with(kWinogradPrefix);
  if (is_winograd && !ops::cpu::takes_winograd(invocation.call))
    throw Unsupported("Winograd's algorithm does not apply to this call");
  return {.threads = static_cast<int>(execution.threads),
          .instruction_set = execution.variant.substr(is_winograd ? kWinogradPrefix.size() : 0),
          .split_finely = execution.split_finely,
          .allocator = invocation.allocator,
          .winograd = is_winograd};
}

class CpuTarget final : public Target {
 public:
  TargetInfo info() const override {
    const std::vector<std::string_view> names = ops::operator_names();
    return {.version = kVersion,
            .variants = ops::instruction_sets(),
            .timed_variants = {ops::instruction_sets().front()},
            .scope = {.ops = {names.begin(), names.end()}},
            .variant_precisions = {{std::string(kWinogradPrefix), Precision::winograd}}};
  }

  std::vector<TensorSpec> infer(const Call& call, std::span<const Dims> out) override {
    std::vector<TensorSpec> outputs = ops::infer(call);
    for (size_t i = 0; i < std::min(out.size(), outputs.size()); ++i) {
      if (is_known(outputs[i])) ops::check_output_strides(*outputs[i].shape, out[i]);
    }
    return outputs;
  }

  void run(const Invocation& invocation, std::vector<Tensor>& outputs) override {
    has_winograd_ = false;
    ops::run(invocation.call.op, invocation.call.attrs, invocation.inputs, outputs,
             context_for(invocation));
    has_winograd_ = ops::cpu::takes_winograd(invocation.call);
  }

  std::vector<std::string> more_variants() override {
    if (!has_winograd_) return {};
    std::vector<std::string> variants = ops::instruction_sets();
    for (std::string& variant : variants) variant.insert(0, kWinogradPrefix);
    return variants;
  }

  std::function<void()> prepare(const Invocation& invocation,
                                std::vector<Tensor>& outputs) override {
    const ops::Plan plan(invocation.call.op, invocation.call.attrs, invocation.inputs, outputs,
                         context_for(invocation));
    return [plan, &invocation, &outputs] { plan.run(invocation.inputs, outputs); };
  }

 private:
  // Whether the last run's call takes Winograd's algorithm.
  bool has_winograd_ = false;
};

}  // namespace

std::unique_ptr<Target> make_cpu_target() { return std::make_unique<CpuTarget>(); }

}  // namespace opjury::harness
