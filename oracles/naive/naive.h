#pragma once

// The oracle of last resort: plain loops in double precision. It validates calls and derives shapes
// by itself, and shares no arithmetic with ops/.

#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "oracles/naive/checks.h"
#include "oracles/reference.h"

namespace opjury::naive {

using Specs = std::vector<TensorSpec>;
using Inputs = std::span<const Values>;

// What a target has declared that it does.
struct Allowances {
  bool takes_tf32 = false;
  bool flushes_to_zero = false;
  bool rounds_each_step = false;
};

// What one operator means.
struct Oracle {
  // The outputs' dtypes and shapes. Throws InvalidCall for a call that breaks a rule.
  std::function<Specs(const Checker& check)> outputs;
  // Of a valid call. Throws InvalidValues where only the values are wrong.
  std::function<Reference(const Checker& check, Inputs inputs, const Specs& outputs)> compute;
  // About how many multiplications or comparisons one output element takes.
  std::function<double(const Checker& check)> terms = [](const Checker&) { return 1.0; };
  // For an operator whose bounds are absolute: the same with relative ones, for targets that
  // promise that.
  std::function<Reference(const Checker& check, Inputs inputs, const Specs& outputs)>
      compute_relative{};
  // For an operator that works such declarations into its bounds by itself. It also takes outputs
  // that are wider than the call's.
  std::function<Reference(const Checker& check, Inputs inputs, const Specs& outputs,
                          const Allowances& allowances)>
      compute_under{};
  // The memory that it needs beside the call's tensors, in elements of an output.
  std::function<double(const Checker& check)> scratch = [](const Checker&) { return 0.0; };
};

// A braced list would copy the outputs, which is a good part of the time of a cheap operator.
template <class... Outputs>
Reference reference_of(Outputs&&... outputs) {
  Reference reference;
  (reference.outputs.push_back({std::forward<Outputs>(outputs)}), ...);
  return reference;
}

// Whether element `a` is a better maximum (or, without `largest`, minimum) than element `b`.
// A NaN beats every number.
inline bool beats(const Values& x, int64_t a, int64_t b, bool largest = true) {
  if (is_integer(x.dtype)) {
    return largest ? x.integers[a] > x.integers[b] : x.integers[a] < x.integers[b];
  }
  if (std::isnan(x.reals[a])) return !std::isnan(x.reals[b]);
  return largest ? x.reals[a] > x.reals[b] : x.reals[a] < x.reals[b];
}

// Throws InvalidCall where two elements of an output buffer would share a place.
void check_output_strides(const Dims& shape, const Dims& strides);

// Validates an activation, and gives the `alpha` that it has or that its mode implies.
double activation_alpha(const Checker& check);

extern const Oracle kConv, kConvTranspose, kMaxPool, kAvgPool, kAdaptiveAvgPool, kConcat, kStack,
    kGemm, kDot, kActivation, kAbs, kReshape, kIndexSelect, kReflectionPad, kReduceMax, kReduceMin,
    kVarMean, kInverse, kEigh, kBernoulli;

}  // namespace opjury::naive
