#include "oracles/naive/naive.h"

#include "harness/targets/target.h"
#include "harness/version.h"

namespace opjury::harness {
namespace {

class NaiveTarget final : public Target {
 public:
  TargetInfo info() const override {
    const std::vector<std::string_view> names = naive::operator_names();
    return {.version = kVersion, .scope = {.ops = {names.begin(), names.end()}}};
  }

  std::vector<TensorSpec> infer(const Call& call, std::span<const Dims> out) override {
    std::vector<TensorSpec> outputs = naive::infer(call);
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
    const Reference reference = naive::compute(invocation.call, inputs);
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
