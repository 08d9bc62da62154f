#include "oracles/onednn/onednn.h"

#include "harness/targets/target.h"
#include "oracles/naive/naive.h"

namespace opjury::harness {
namespace {

class OnednnTarget final : public Target {
 public:
  explicit OnednnTarget(bool is_oracle) : is_oracle_(is_oracle) {}

  TargetInfo info() const override {
    const std::vector<std::string_view> names = onednn::operator_names();
    TargetInfo info{.version = onednn::version(),
                    .scope = {.ops = {names.begin(), names.end()},
                              .invalid_calls = false,
                              .shape_only_calls = false,
                              .unknown_sizes = false},
                    .infers = false};
    if (is_oracle_) return info;
    info.variants = info.timed_variants = {"plain", "reordered"};
    info.scope.dtypes = {DType::f32, DType::f16, DType::bf16, DType::i32, DType::i8, DType::u8};
    return info;
  }

  void run(const Invocation& invocation, std::vector<Tensor>& outputs) override {
    prepare(invocation, outputs)();
  }

  std::function<void()> prepare(const Invocation& invocation,
                                std::vector<Tensor>& outputs) override {
    if (outputs.empty()) {
      for (const TensorSpec& spec : naive::infer(invocation.call)) {
        outputs.push_back(Tensor::empty(spec.dtype, *spec.shape, {}, invocation.allocator));
      }
    }
    const onednn::Mode mode = is_oracle_                                ? onednn::Mode::oracle
                              : invocation.execution.variant == "plain" ? onednn::Mode::plain
                                                                        : onednn::Mode::reordered;
    onednn::set_threads(is_oracle_ ? 1 : static_cast<int>(invocation.execution.threads));
    return onednn::prepare(invocation.call, invocation.inputs, outputs, mode);
  }

 private:
  bool is_oracle_;
};

}  // namespace

std::unique_ptr<Target> make_onednn_target() { return std::make_unique<OnednnTarget>(false); }

std::unique_ptr<Target> make_onednn_oracle() { return std::make_unique<OnednnTarget>(true); }

}  // namespace opjury::harness
