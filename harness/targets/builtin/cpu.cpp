#include "harness/support/version.h"
#include "harness/targets/builtin/table.h"
#include "ops/cpu/kernels.h"
#include "ops/cpu/pairs/unit.h"
#include "ops/run.h"

namespace opjury::harness {
namespace {

// The implementation of the variants that use the instructions for bf16.
constexpr const char* kFlushing = "flush_to_zero";

// A variant's form is an instruction set.
ops::Context context_for(const Invocation& invocation) {
  const Execution& execution = invocation.execution;
  const bool is_winograd = execution.variant.implementation == kWinograd;
  if (is_winograd && !ops::cpu::takes_winograd(invocation.call))
    throw Unsupported("Winograd's algorithm does not apply to this call");
  const bool flushes = execution.variant.implementation == kFlushing;
  if (flushes && !ops::cpu::takes_pairs(invocation.call))
    throw Unsupported("the instructions for bf16 do not apply to this call");
  return {.threads = static_cast<int>(execution.threads),
          .instruction_set = execution.variant.form,
          .split_finely = execution.split_finely,
          .allocator = invocation.allocator,
          .winograd = is_winograd,
          .flush_to_zero = flushes};
}

std::vector<Variant> on_each_instruction_set(const char* implementation) {
  std::vector<Variant> variants;
  for (const std::string& name : ops::instruction_sets())
    variants.emplace_back(implementation, name);
  return variants;
}

// oneDNN's kernels for bf16 flush too, so a benchmark takes these unasked.
std::vector<Variant> timed_cpu_variants() {
  std::vector<Variant> variants{ops::instruction_sets().front()};
  for (const ops::cpu::PairUnit& unit : ops::cpu::available_pair_units()) {
    if (!unit.is_model) variants.emplace_back(kFlushing, unit.name);
  }
  return variants;
}

class CpuTarget final : public Target {
 public:
  TargetInfo info() const override {
    const std::vector<std::string_view> names = ops::operator_names();
    return {.version = kVersion,
            .variants = on_each_instruction_set(""),
            .timed_variants = timed_cpu_variants(),
            .scope = {.ops = {names.begin(), names.end()}},
            .variant_precisions = {{kWinograd, Precision::winograd},
                                   {kFlushing, Precision::flush_to_zero}},
            .has_winograd = true};
  }

  std::vector<TensorSpec> infer(const Call& call, std::span<const Dims> out) override {
    std::vector<TensorSpec> outputs = ops::infer(call);
    for (size_t i = 0; i < std::min(out.size(), outputs.size()); ++i) {
      if (is_known(outputs[i])) ops::check_output_strides(*outputs[i].shape, out[i]);
    }
    return outputs;
  }

  void run(const Invocation& invocation, std::vector<Tensor>& outputs) override {
    further_.clear();
    ops::run(invocation.call.op, invocation.call.attrs, invocation.inputs, outputs,
             context_for(invocation));
    if (ops::cpu::takes_winograd(invocation.call)) further_ = on_each_instruction_set(kWinograd);
    if (!ops::cpu::takes_pairs(invocation.call)) return;
    for (const std::string& name : ops::bf16_instruction_sets())
      further_.emplace_back(kFlushing, name);
  }

  std::vector<Variant> more_variants() override { return further_; }

  std::function<void()> prepare(const Invocation& invocation,
                                std::vector<Tensor>& outputs) override {
    const ops::Plan plan(invocation.call.op, invocation.call.attrs, invocation.inputs, outputs,
                         context_for(invocation));
    return [plan, &invocation, &outputs] { plan.run(invocation.inputs, outputs); };
  }

 private:
  // The further variants of the last run's call.
  std::vector<Variant> further_;
};

}  // namespace

std::unique_ptr<Target> make_cpu_target() { return std::make_unique<CpuTarget>(); }

}  // namespace opjury::harness
