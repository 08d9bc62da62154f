#include "harness/support/version.h"
#include "harness/targets/builtin/gpu_target.h"
#include "ops/run.h"

namespace opjury::harness {
namespace {

// An invocation, with its tensors on the device.
struct CudaCall {
  CudaCall(const Invocation& invocation, const std::vector<Tensor>& given)
      : context{.split_finely = invocation.execution.split_finely} {
    for (const Tensor& input : invocation.inputs) inputs.push_back(memory.mirror(input));
    for (const Tensor& output : given) outputs.push_back(memory.mirror(output));
    context.workspace = [this](DType, size_t bytes) { return memory.workspace(bytes); };
    context.allocator = [this, &invocation](DType dtype, size_t bytes) {
      const Dims span{static_cast<int64_t>(bytes) / size_of(dtype)};
      const Tensor mirror = memory.mirror(Tensor::empty(dtype, span, {}, invocation.allocator));
      return std::shared_ptr<void>(mirror.bytes(), [](void*) {});
    };
  }

  void collect(std::vector<Tensor>& on_host) {
    memory.finish();
    on_host.clear();
    for (const Tensor& output : outputs) on_host.push_back(memory.on_host(output));
  }

  DeviceMemory memory;
  ops::Context context;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

class CudaTarget final : public GpuTarget {
 public:
  // Its inference is the CPU's, which is judged there.
  TargetInfo info() const override {
    const std::vector<std::string_view> names = ops::operator_names();
    return {.version = std::string(kVersion) + " on " + device_name(),
            .scope = {.ops = {names.begin(), names.end()},
                      .shape_only_calls = false,
                      .unknown_sizes = false},
            .infers = false};
  }

  void run(const Invocation& invocation, std::vector<Tensor>& outputs) override {
    CudaCall call(invocation, outputs);
    ops::run(invocation.call.op, invocation.call.attrs, call.inputs, call.outputs, call.context);
    call.collect(outputs);
  }

  std::function<void()> prepare(const Invocation& invocation,
                                std::vector<Tensor>& outputs) override {
    const auto call = std::make_shared<CudaCall>(invocation, outputs);
    const ops::Plan plan(invocation.call.op, invocation.call.attrs, call->inputs, call->outputs,
                         call->context);
    return repeatable([call, plan] { plan.run(call->inputs, call->outputs); },
                      [call, &outputs] { call->collect(outputs); });
  }
};

}  // namespace

std::unique_ptr<Target> make_cuda_target() { return std::make_unique<CudaTarget>(); }

}  // namespace opjury::harness
