#include "ops/run.h"

#include <algorithm>

#include "ops/cuda/kernels.h"
#include "ops/infer/rules.h"
#include "ops/operators.h"
#include "ops/text.h"

namespace opjury::ops {
namespace {

const Operator& find_operator(std::string_view name) {
  const auto* found = std::ranges::find(kOperators, name, &Operator::name);
  if (found == std::end(kOperators)) {
    reject("the operator is known", "got '{}'; {}", name, suggest(name, operator_names()));
  }
  return *found;
}

void check_spec(const TensorSpec& spec) {
  if (!spec.shape) return;
  const Dims& shape = *spec.shape;
  if (!shape.empty() && std::ranges::min(shape) < kUnknown) {
    reject("a tensor's sizes are non-negative", "got {}", list_text(shape));
  }
  if (!spec.strides.empty() &&
      (spec.strides.size() != shape.size() || std::ranges::min(spec.strides) < 0)) {
    reject("a tensor has a non-negative stride for each size", "{} has strides {}", spec_text(spec),
           list_text(spec.strides));
  }
  if (is_known(spec) && !checked_element_count(shape)) {
    reject("sizes are at most 2^63 - 1", "{} has more elements", spec_text(spec));
  }
}

void check_device(std::span<const Tensor> tensors, std::string_view role, Device device) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!tensors[i].is_defined() || tensors[i].device() == device) continue;
    reject("a call's tensors are on one device", "{} {} is on {}, not on {}", role, i,
           device_text(tensors[i].device()), device_text(device));
  }
}

Call call_of(std::string_view op, const Attributes& attrs, std::span<const Tensor> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].is_defined()) reject("inputs are tensors", "input {} is a placeholder", i);
  }
  return {std::string(op), attrs, specs_of(inputs)};
}

void check_given_output(const Tensor& output, const TensorSpec& spec,
                        std::span<const Tensor> inputs) {
  if (output.dtype() != spec.dtype || (output.is_view() && output.shape() != spec.shape)) {
    reject("an output has the inferred dtype, and a view the inferred shape too", "got {} for {}",
           spec_text(output.spec()), spec_text(spec));
  }
  if (output.shape() != spec.shape || output.size() == 0) return;
  check_output_strides(output.shape(), output.strides());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].bytes() == output.bytes() && inputs[i].size() > 0) {
      reject("an output is not an input", "it has the memory of input {}", i);
    }
  }
}

// Checks the outputs that the caller gave, and only then allocates the rest.
void provide_outputs(const Call& call, const Specs& specs, std::span<const Tensor> inputs,
                     std::vector<Tensor>& outputs, const Context& context) {
  if (outputs.empty()) outputs.resize(specs.size());
  if (outputs.size() != specs.size()) {
    reject("an operator gets its number of outputs", "{} gives {}, not {}", call.op, specs.size(),
           outputs.size());
  }
  for (size_t i = 0; i < specs.size(); ++i) {
    if (outputs[i].is_defined()) check_given_output(outputs[i], specs[i], inputs);
  }
  // The inferred strides of a view describe its input's memory, not memory of its own.
  const bool is_dense = find_operator(call.op).view_strides == nullptr;
  for (size_t i = 0; i < specs.size(); ++i) {
    if (outputs[i].is_defined() && outputs[i].shape() == specs[i].shape) continue;
    outputs[i] = Tensor::empty(inputs[0].device(), specs[i].dtype, *specs[i].shape,
                               is_dense ? specs[i].strides : Dims{}, context.allocator);
  }
}

cpu::Kernel prepare_kernel(const Call& call, const Specs& specs, std::span<const Tensor> inputs,
                           std::vector<Tensor>& outputs, const Context& context) {
  if (context.threads < 0) reject("the thread count is non-negative", "got {}", context.threads);
  const Device device = inputs[0].device();
  check_device(inputs, "input", device);
  check_device(outputs, "output", device);
  provide_outputs(call, specs, inputs, outputs, context);
  const cpu::Request request{call, inputs, outputs, context};
  cpu::Kernel kernel =
      device.is_cuda() ? cuda::prepare(request) : find_operator(call.op).prepare_cpu(request);
  // A plan's later tensors may be others.
  return [device, kernel = std::move(kernel)](cuda::Tensors ins, cuda::Tensors outs) {
    check_device(ins, "input", device);
    check_device(outs, "output", device);
    kernel(ins, outs);
  };
}

void check_planned(std::span<const Tensor> tensors, const Specs& planned) {
  constexpr std::string_view kRule = "a plan runs on tensors like those it was made for";
  if (tensors.size() != planned.size()) {
    reject(kRule, "got {} tensors for {}", tensors.size(), planned.size());
  }
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& tensor = tensors[i];
    if (tensor.dtype() != planned[i].dtype || tensor.shape() != planned[i].shape ||
        tensor.strides() != planned[i].strides) {
      reject(kRule, "got {} with strides {} for {} with strides {}", spec_text(tensor.spec()),
             list_text(tensor.strides()), spec_text(planned[i]), list_text(planned[i].strides));
    }
  }
}

}  // namespace

std::vector<std::string_view> operator_names() {
  std::vector<std::string_view> names;
  for (const Operator& entry : kOperators) names.push_back(entry.name);
  return names;
}

std::vector<TensorSpec> infer(const Call& call) {
  const Operator& entry = find_operator(call.op);
  std::ranges::for_each(call.inputs, check_spec);
  Specs outputs = entry.infer(call);
  const bool knows_layout = std::ranges::all_of(call.inputs, is_known);
  for (TensorSpec& output : outputs) {
    check_spec(output);
    output.strides = knows_layout ? strides_of(output) : Dims{};
  }
  return outputs;
}

void check_output_strides(const Dims& shape, const Dims& strides) {
  check_spec({DType::f32, shape, strides});
  if (!strides.empty() && overlaps_itself(shape, strides)) {
    reject("an output's strides do not overlap", "shape {} with strides {}", shape_text(shape),
           list_text(strides));
  }
}

void run(std::string_view op, const Attributes& attrs, std::span<const Tensor> inputs,
         std::vector<Tensor>& outputs, const Context& context) {
  const Call call = call_of(op, attrs, inputs);
  const Specs specs = infer(call);
  const auto view_strides = find_operator(op).view_strides;
  const bool may_choose = outputs.empty() || (outputs.size() == 1 && !outputs[0].is_defined());
  if (may_choose && view_strides != nullptr && view_strides(call.inputs[0], *specs[0].shape)) {
    outputs = {inputs[0].as_strided(*specs[0].shape, specs[0].strides)};
    return;
  }
  prepare_kernel(call, specs, inputs, outputs, context)(inputs, outputs);
}

Plan::Plan(std::string_view op, const Attributes& attrs, std::span<const Tensor> inputs,
           std::vector<Tensor>& outputs, const Context& context) {
  const Call call = call_of(op, attrs, inputs);
  kernel_ = prepare_kernel(call, infer(call), inputs, outputs, context);
  inputs_ = call.inputs;
  outputs_ = specs_of(outputs);
}

void Plan::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const {
  check_planned(inputs, inputs_);
  check_planned(outputs, outputs_);
  kernel_(inputs, outputs);
}

}  // namespace opjury::ops
