#pragma once

// Each operator's part of the naive oracle.

#include <span>
#include <string_view>
#include <vector>

#include "ops/call.h"
#include "oracles/reference.h"

namespace opjury::naive {

using Specs = std::vector<TensorSpec>;
using Inputs = std::span<const Values>;

// A braced list would copy the outputs, which is a good part of the time of a cheap operator.
template <class... Outputs>
Reference reference_of(Outputs&&... outputs) {
  Reference reference;
  (reference.outputs.push_back({std::forward<Outputs>(outputs)}), ...);
  return reference;
}

struct Operator {
  // Validates the call and derives its outputs.
  Specs (*outputs)(const Call& call);
  Reference (*compute)(const Call& call, Inputs inputs, const Specs& outputs);
  // How many terms one output element takes, where that is not about one.
  double (*terms)(const Call& call) = nullptr;
};

extern const Operator kConv, kConvTranspose, kMaxPool, kAvgPool, kAdaptiveAvgPool, kConcat, kStack,
    kGemm, kDot, kActivation, kAbs, kReshape, kIndexSelect, kReflectionPad, kReduceMax, kReduceMin,
    kVarMean, kInverse, kEigh, kBernoulli;

}  // namespace opjury::naive
