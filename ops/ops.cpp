#include "ops/ops.h"

namespace opjury::ops {
namespace {

void set_list(Attributes& attrs, const char* name, const Dims& values) {
  if (!values.empty()) attrs[name] = values;
}

template <class Options>
Attributes window_attributes(const Options& options) {
  Attributes attrs{
      {"auto_pad", std::string(kAutoPadNames.at(static_cast<size_t>(options.auto_pad)))}};
  set_list(attrs, "strides", options.strides);
  set_list(attrs, "dilations", options.dilations);
  set_list(attrs, "pads", options.pads);
  if constexpr (requires { options.group; }) {
    attrs["group"] = options.group;
  } else {
    set_list(attrs, "kernel_shape", options.kernel_shape);
    attrs["ceil_mode"] = options.ceil_mode;
  }
  return attrs;
}

std::vector<Tensor> conv_inputs(const Tensor& x, const Tensor& weights,
                                const std::optional<Tensor>& bias) {
  if (bias) return {x, weights, *bias};
  return {x, weights};
}

}  // namespace

std::vector<TensorSpec> Operation::infer() const {
  return ops::infer({op_, attrs_, specs_of(inputs_)});
}

Tensor Operation::run(const Context& context) const { return run_all(context).front(); }

std::vector<Tensor> Operation::run_all(const Context& context) const {
  std::vector<Tensor> outputs;
  run_into(outputs, context);
  return outputs;
}

void Operation::run_into(Tensor& output, const Context& context) const {
  std::vector<Tensor> outputs{output};
  run_into(outputs, context);
  output = outputs.front();
}

void Operation::run_into(std::vector<Tensor>& outputs, const Context& context) const {
  ops::run(op_, attrs_, inputs_, outputs, context);
}

Plan Operation::plan(std::vector<Tensor>& outputs, const Context& context) const {
  return {op_, attrs_, inputs_, outputs, context};
}

Operation conv(const Tensor& x, const Tensor& weights, const ConvOptions& options) {
  return {"conv", window_attributes(options), conv_inputs(x, weights, options.bias)};
}

Operation conv_transpose(const Tensor& x, const Tensor& weights,
                         const ConvTransposeOptions& options) {
  Attributes attrs = window_attributes(options);
  set_list(attrs, "output_padding", options.output_padding);
  set_list(attrs, "output_shape", options.output_shape);
  return {"conv_transpose", attrs, conv_inputs(x, weights, options.bias)};
}

Operation max_pool(const Tensor& x, const MaxPoolOptions& options) {
  Attributes attrs = window_attributes(options);
  attrs["return_indices"] = options.return_indices;
  return {"max_pool", attrs, {x}};
}

Operation avg_pool(const Tensor& x, const AvgPoolOptions& options) {
  Attributes attrs = window_attributes(options);
  attrs["count_include_pad"] = options.count_include_pad;
  if (options.divisor_override) attrs["divisor_override"] = *options.divisor_override;
  return {"avg_pool", attrs, {x}};
}

Operation adaptive_avg_pool(const Tensor& x, const Dims& output_size) {
  return {"adaptive_avg_pool", {{"output_size", output_size}}, {x}};
}

Operation concat(std::vector<Tensor> inputs, int64_t axis) {
  return {"concat", {{"axis", axis}}, std::move(inputs)};
}

Operation stack(std::vector<Tensor> inputs, int64_t axis) {
  return {"stack", {{"axis", axis}}, std::move(inputs)};
}

Operation gemm(const Tensor& a, const Tensor& b) { return {"gemm", {}, {a, b}}; }

Operation dot(const Tensor& a, const Tensor& b) { return {"dot", {}, {a, b}}; }

Operation activation(const Tensor& x, Activation mode, std::optional<double> alpha) {
  Attributes attrs{{"mode", std::string(kActivationNames.at(static_cast<size_t>(mode)))}};
  if (alpha) attrs["alpha"] = *alpha;
  return {"activation", attrs, {x}};
}

Operation abs(const Tensor& x) { return {"abs", {}, {x}}; }

Operation reshape(const Tensor& x, const Dims& shape, bool allowzero) {
  return {"reshape", {{"shape", shape}, {"allowzero", allowzero}}, {x}};
}

Operation index_select(const Tensor& x, const Tensor& index, int64_t axis) {
  return {"index_select", {{"axis", axis}}, {x, index}};
}

Operation reflection_pad(const Tensor& x, const Dims& pads) {
  return {"reflection_pad", {{"pads", pads}}, {x}};
}

Operation reduce_max(const Tensor& x) { return {"reduce_max", {}, {x}}; }

Operation reduce_min(const Tensor& x) { return {"reduce_min", {}, {x}}; }

Operation var_mean(const Tensor& x, const VarMeanOptions& options) {
  const Attributes attrs{
      {"axes", options.axes}, {"correction", options.correction}, {"keepdims", options.keepdims}};
  return {"var_mean", attrs, {x}};
}

Operation inverse(const Tensor& x) { return {"inverse", {}, {x}}; }

Operation eigh(const Tensor& x, Triangle uplo) {
  return {"eigh", {{"uplo", std::string(kTriangleNames.at(static_cast<size_t>(uplo)))}}, {x}};
}

Operation bernoulli(const Tensor& probabilities, int64_t seed) {
  return {"bernoulli", {{"seed", seed}}, {probabilities}};
}

}  // namespace opjury::ops
