#include "harness/targets/target.h"

#include "harness/case/case_json.h"
#include "harness/targets/cpu_api.h"
#include "harness/targets/gpu_target.h"

namespace opjury::harness {

std::vector<TensorSpec> Target::infer(const Call&, std::span<const Dims>) {
  throw Unsupported("it has no shape inference");
}

std::function<void()> Target::prepare(const Invocation& invocation, std::vector<Tensor>& outputs) {
  return [this, &invocation, &outputs] { run(invocation, outputs); };
}

TargetTable builtin_targets() {
  return {{"cpu", "opjury's shape inference and tuned CPU kernels", make_cpu_target, true},
          {kCpuApiName, "opjury's CPU kernels through the typed C++ API, and by plans",
           make_cpu_api_target},
          {"cuda", "opjury's CUDA kernels", make_cuda_target, true, nullptr, has_gpu, "cudnn"},
          {"cudnn", "cuDNN on the GPU", make_cudnn_target, false, make_cudnn_oracle, has_cudnn},
          {"naive", "the naive oracle's loops, rounded to the output dtype", make_naive_target},
          {"onednn", "oneDNN on the CPU", make_onednn_target, false, make_onednn_oracle}};
}

TargetInfo info_of(const Declaration& declaration, bool infers, bool runs) {
  if (declaration.scope.ops.empty()) throw BadInput("it lists no operators");
  if (declaration.scope.dtypes.empty()) throw BadInput("it lists no dtypes");
  if (!infers && !runs) throw BadInput("it has neither run nor infer");
  TargetInfo info{.version = declaration.version,
                  .scope = scope_named(declaration.scope),
                  .infers = infers,
                  .runs = runs,
                  .infers_completely = false};
  info.scope.shape_only_calls = infers;
  if (!declaration.variants.empty()) info.variants = info.timed_variants = declaration.variants;
  if (!declaration.precision.empty()) {
    info.precision =
        static_cast<Precision>(position_of("precision", declaration.precision, kPrecisionNames));
  }
  return info;
}

}  // namespace opjury::harness
