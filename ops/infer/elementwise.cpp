#include "ops/infer/inference.h"
#include "ops/infer/problems.h"
#include "ops/infer/rules.h"

namespace opjury::ops {

ActivationProblem resolve_activation(const Call& call) {
  const AttributeReader attrs(call, {"mode", "alpha"});
  const auto mode = attrs.choice<Activation>("mode", kActivationNames);
  if (attrs.has("alpha") && mode != Activation::leaky_relu && mode != Activation::elu) {
    reject("only leaky_relu and elu take alpha", "the mode is {}",
           kActivationNames.at(static_cast<size_t>(mode)));
  }
  return {mode, attrs.real("alpha", mode == Activation::leaky_relu ? 0.01 : 1.0)};
}

Specs infer_activation(const Call& call) {
  resolve_activation(call);
  const TensorSpec& x = only_input(call, kFloats);
  return {elementwise_like(x, x.dtype)};
}

Specs infer_abs(const Call& call) {
  const AttributeReader no_attributes(call, {});
  const TensorSpec& x = only_input(call, kEveryDType);
  return {elementwise_like(x, real_dtype(x.dtype))};
}

int64_t resolve_bernoulli_seed(const Call& call) {
  return AttributeReader(call, {"seed"}).integer("seed", 0);
}

Specs infer_bernoulli(const Call& call) {
  resolve_bernoulli_seed(call);
  const TensorSpec& x = only_input(call, kFloats);
  return {elementwise_like(x, x.dtype)};
}

}  // namespace opjury::ops
