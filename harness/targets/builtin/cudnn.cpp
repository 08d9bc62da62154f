#include "oracles/cudnn/cudnn.h"

#include "harness/operators/calls.h"
#include "harness/targets/builtin/gpu_target.h"
#include "harness/targets/builtin/window_rewritings.h"

namespace opjury::harness {
namespace {

class CudnnTarget final : public GpuTarget {
 public:
  explicit CudnnTarget(bool is_oracle)
      : is_oracle_(is_oracle), version_(cudnn::version() + " on " + device_name()) {
    // cuDNN takes seconds to load at its first convolution, and no case should be timed out for it.
    std::array<float, 2> ones{1, 1};
    const std::vector inputs{Tensor::view(&ones[0], {1, 1, 1, 1}),
                             Tensor::view(&ones[1], {1, 1, 1, 1})};
    std::vector<Tensor> outputs;
    run({{"conv", {}, specs_of(inputs)}, inputs, {cudnn::kPlainVariant}, {}}, outputs);
  }

  TargetInfo info() const override {
    TargetInfo info{.version = version_,
                    .scope = {.ops = cudnn::operator_names(),
                              .dtypes = kFloats,
                              .invalid_calls = false,
                              .shape_only_calls = false,
                              .unknown_sizes = false},
                    .variant_precisions = {{"fft", Precision::fft},
                                           {"tf32", Precision::tf32},
                                           {"winograd", Precision::winograd}},
                    .infers = false};
    if (is_oracle_) return info;
    const std::vector<std::string> names = cudnn::variant_names();
    info.variants = info.timed_variants = {names.begin(), names.end()};
    std::erase(info.timed_variants, Variant("tf32"));
    return info;
  }

  void run(const Invocation& invocation, std::vector<Tensor>& outputs) override {
    const cudnn::Work work = translate(invocation, outputs);
    note_rewritings(window_rewritings(invocation.call));
    note_rewritings(work.rewritings);
    work.enqueue();
    work.collect();
  }

  std::function<void()> prepare(const Invocation& invocation,
                                std::vector<Tensor>& outputs) override {
    const cudnn::Work work = translate(invocation, outputs);
    return repeatable(work.enqueue, work.collect);
  }

 private:
  cudnn::Work translate(const Invocation& invocation, std::vector<Tensor>& outputs) const {
    if (outputs.empty()) {
      for (const TensorSpec& spec : outputs_of(invocation.call))
        outputs.push_back(Tensor::empty(spec.dtype, *spec.shape, {}, invocation.allocator));
    }
    const auto memory = std::make_shared<DeviceMemory>();
    return cudnn::translate(
        {.check = checked(invocation.call),
         .inputs = invocation.inputs,
         .output = outputs[0],
         .variant = is_oracle_ ? cudnn::kPlainVariant : invocation.execution.variant.name(),
         .is_oracle = is_oracle_,
         .mirror = [memory](const Tensor& host) { return memory->mirror(host).bytes(); },
         .workspace = [memory](size_t bytes) { return memory->workspace(bytes).get(); },
         .copy_back = [memory] { memory->finish(); }});
  }

  bool is_oracle_;
  std::string version_;
};

}  // namespace

std::unique_ptr<Target> make_cudnn_target() { return std::make_unique<CudnnTarget>(false); }

std::unique_ptr<Target> make_cudnn_oracle() { return std::make_unique<CudnnTarget>(true); }

}  // namespace opjury::harness
