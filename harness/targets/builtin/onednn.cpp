#include "oracles/onednn/onednn.h"

#include <algorithm>
#include <cstdlib>

#include "harness/operators/calls.h"
#include "harness/targets/builtin/table.h"
#include "harness/targets/builtin/window_rewritings.h"

namespace opjury::harness {
namespace {

// The one declared variant. It runs nothing, and names the implementations that take the call.
constexpr const char* kDispatch = "dispatch";
constexpr const char* kUncapped = "uncapped";

TargetInfo onednn_info() {
  const std::vector<std::string_view> names = onednn::operator_names();
  return {.version = onednn::version(),
          .scope = {.ops = {names.begin(), names.end()},
                    .invalid_calls = false,
                    .shape_only_calls = false,
                    .unknown_sizes = false},
          .infers = false};
}

void allocate_onednn_outputs(const Invocation& invocation, std::vector<Tensor>& outputs) {
  if (!outputs.empty()) return;
  for (const TensorSpec& spec : outputs_of(invocation.call)) {
    outputs.push_back(Tensor::empty(spec.dtype, *spec.shape,
                                    onednn::output_strides(invocation.inputs, *spec.shape),
                                    invocation.allocator));
  }
}

class OnednnOracle final : public Target {
 public:
  TargetInfo info() const override { return onednn_info(); }

  void run(const Invocation& invocation, std::vector<Tensor>& outputs) override {
    allocate_onednn_outputs(invocation, outputs);
    onednn::set_threads(1);
    onednn::prepare({checked(invocation.call), invocation.inputs, outputs}, onednn::Form::oracle)();
  }
};

class OnednnTarget final : public Target {
 public:
  TargetInfo info() const override {
    TargetInfo info = onednn_info();
    info.variants = {kDispatch};
    info.timed_variants = {"plain", "reordered"};
    info.scope.dtypes = {DType::f32, DType::f16, DType::bf16, DType::i32, DType::i8, DType::u8};
    for (const char* start : {"jit_fp32_wino", "jit_wino", "wino"})
      info.variant_precisions[start] = Precision::winograd;
    info.variant_precisions[onednn::kSaturating] = Precision::reduced_range;
    // Tiny weights come from ordinary logits, and its manual lets bf16 instructions flush them.
    info.contract = Contract("softmax_grad.precision=flush_to_zero");
    // A cap from the environment is the user's, and is the only one.
    if (std::getenv("ONEDNN_MAX_CPU_ISA") == nullptr &&
        std::getenv("DNNL_MAX_CPU_ISA") == nullptr) {
      info.setups = onednn::isa_caps();
      info.setups.insert(info.setups.begin(), kUncapped);
    }
    return info;
  }

  void run(const Invocation& invocation, std::vector<Tensor>& outputs) override {
    announced_.clear();
    begin(invocation, outputs);
    const naive::Checker check = checked(invocation.call);
    const onednn::BoundCall bound{check, invocation.inputs, outputs, invocation.allocator};
    const Execution& execution = invocation.execution;
    const Question question{
        invocation.call.op, invocation.call.attrs, invocation.call.inputs,        specs_of(outputs),
        execution.threads,  execution.exhaustive,  onednn::deciding_values(bound)};
    if (question != asked_) {
      offers_ = onednn::offers(bound, execution.exhaustive);
      asked_ = question;
    }
    for (const onednn::Offer& offer : offers_) {
      const Variant variant = offer.method.variant();
      if (variant == execution.variant) {
        note_rewritings(window_rewritings(invocation.call));
        note_rewritings(onednn::run(bound, offer));
        return;
      }
      if (execution.variant == kDispatch) announced_.push_back(variant);
    }
    throw Unsupported("oneDNN has no such implementation for this call");
  }

  std::vector<Variant> more_variants() override { return announced_; }

  std::function<void()> prepare(const Invocation& invocation,
                                std::vector<Tensor>& outputs) override {
    begin(invocation, outputs);
    return onednn::prepare({checked(invocation.call), invocation.inputs, outputs},
                           onednn::Method::of(invocation.execution.variant).value().form);
  }

 private:
  // All that the offers depend on.
  struct Question {
    std::string op;
    Attributes attrs;
    std::vector<TensorSpec> inputs, outputs;
    int64_t threads;
    bool exhaustive;
    std::vector<double> values;

    bool operator==(const Question&) const = default;
  };

  void begin(const Invocation& invocation, std::vector<Tensor>& outputs) {
    const std::string& setup = invocation.execution.setup;
    if (!is_set_up_ && !setup.empty() && setup != kUncapped) onednn::cap_isa(setup);
    is_set_up_ = true;
    onednn::disable_primitive_cache();
    onednn::set_threads(static_cast<int>(invocation.execution.threads));
    allocate_onednn_outputs(invocation, outputs);
  }

  bool is_set_up_ = false;
  std::optional<Question> asked_;
  std::vector<onednn::Offer> offers_;
  std::vector<Variant> announced_;
};

}  // namespace

std::unique_ptr<Target> make_onednn_target() { return std::make_unique<OnednnTarget>(); }

std::unique_ptr<Target> make_onednn_oracle() { return std::make_unique<OnednnOracle>(); }

}  // namespace opjury::harness
