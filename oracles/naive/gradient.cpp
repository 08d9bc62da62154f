#include "oracles/naive/gradient.h"

#include <algorithm>

#include "oracles/naive/bounds.h"

namespace opjury::naive {
namespace {

Specs gradient_outputs(const Oracle& forward, const Checker& check) {
  const Call own = forward_call(check.call);
  const std::optional<Dims> shape = forward.outputs({own, check.attribute})[0].shape;
  const std::optional<Dims>& given = check.call.inputs.back().shape;
  const auto agree = [](int64_t a, int64_t b) { return !differ(Size::of(a), Size::of(b)); };
  check.require(!shape || !given || std::ranges::equal(*shape, *given, agree),
                "dY has the output's shape");
  Specs gradients(std::min(own.inputs.size(), kMostGradients));
  for (size_t i = 0; i < gradients.size(); ++i)
    gradients[i] = {own.inputs[i].dtype, own.inputs[i].shape};
  return gradients;
}

double gradient_terms(const Oracle& forward, const Checker& check) {
  // The forward pass, and one as long for each of two gradients.
  constexpr double kPasses = 3;
  const Call own = forward_call(check.call);
  const auto elements = [](const TensorSpec& spec) {
    return std::max(static_cast<double>(element_count(*spec.shape)), 1.0);
  };
  return kPasses * forward.terms({own, check.attribute}) * elements(check.call.inputs.back()) /
         elements(own.inputs[std::min(own.inputs.size(), kMostGradients) - 1]);
}

}  // namespace

Oracle gradient_oracle(const Oracle& forward) {
  const auto on_own_call = [](const auto& compute) {
    return [compute](const Checker& check, const auto&... rest) {
      const Call own = forward_call(check.call);
      return compute({own, check.attribute}, rest...);
    };
  };
  Oracle oracle{std::bind_front(gradient_outputs, forward), on_own_call(forward.compute),
                std::bind_front(gradient_terms, forward)};
  if (forward.compute_under) oracle.compute_under = on_own_call(forward.compute_under);
  oracle.scratch = on_own_call(forward.scratch);
  return oracle;
}

Oracle allowing_for_factoring(Oracle gradient) {
  const auto allowing = [](const auto& compute) {
    return [compute](const Checker& check, Inputs inputs, const auto&... rest) {
      Reference reference = compute(check, inputs, rest...);
      for (size_t own : {0, 1})
        allow_for_factoring(check.call, inputs, reference.outputs[own],
                            {1 - own, inputs.size() - 1});
      return reference;
    };
  };
  gradient.compute = allowing(gradient.compute);
  if (gradient.compute_under) gradient.compute_under = allowing(gradient.compute_under);
  return gradient;
}

}  // namespace opjury::naive
