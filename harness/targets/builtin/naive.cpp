#include "harness/operators/calls.h"

#include "harness/support/version.h"
#include "harness/targets/builtin/table.h"

namespace opjury::harness {
namespace {

class NaiveTarget final : public Target {
 public:
  TargetInfo info() const override {
    TargetInfo info{.version = kVersion};
    for (DType dtype : kAllDTypes) info.scope.dtypes.insert(dtype);
    return info;
  }

  std::vector<TensorSpec> infer(const Call& call, std::span<const Dims> out) override {
    std::vector<TensorSpec> outputs = outputs_of(call);
    for (size_t i = 0; i < out.size(); ++i) {
      if (is_known(outputs.at(i))) naive::check_output_strides(*outputs[i].shape, out[i]);
    }
    return outputs;
  }

  void run(const Invocation& invocation, std::vector<Tensor>& outputs) override {
    for (const Tensor& output : outputs)
      naive::check_output_strides(output.shape(), output.strides());
    std::vector<Values> inputs;
    for (const Tensor& input : invocation.inputs) inputs.push_back(read_values(input));
    const Reference reference = compute_reference(invocation.call, inputs);
    outputs.resize(reference.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Values& values = reference.outputs[i].values;
      if (!outputs[i].is_defined())
        outputs[i] = Tensor::empty(values.dtype, values.shape, {}, invocation.allocator);
      write_values(values, outputs[i]);
    }
  }
};

}  // namespace

std::unique_ptr<Target> make_naive_target() { return std::make_unique<NaiveTarget>(); }

}  // namespace opjury::harness
