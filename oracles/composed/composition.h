#pragma once

// An operator whose values are a formula. The engine that judges Python references gives its
// bounds.

#include "oracles/composed/formulas.h"
#include "oracles/naive/naive.h"

namespace opjury::composed {

using naive::Checker;
using naive::Specs;

// A call whose formula has been evaluated.
struct Evaluated {
  const Checker& check;  // of the forward call
  naive::Inputs inputs;
  bool is_gradient;
  FloatFormat accumulator;  // whose `smallest` is what an underflow may lose
};

struct Composition {
  // These two are as in an Oracle.
  Specs (*outputs)(const Checker& check);
  double (*terms)(const Checker& check);
  // No tensor of the call is empty.
  Node (*formula)(const Checker& check, std::span<const Node> inputs);
  // Allows for what sound kernels differ on although the formula decides it, as a NaN that a mask
  // hides. It gets the output, or each gradient.
  void (*relax)(const Evaluated& call, ReferenceOutput& output) = nullptr;
};

naive::Oracle oracle_of(const Composition& composition);
naive::Oracle gradient_oracle_of(const Composition& composition);

// Leaves unjudged the elements whose true values `is_left_out` holds for.
void leave_out_values(ReferenceOutput& output, const std::function<bool(double)>& is_left_out);

double largest_finite(const Values& values);

// About how many of the naive loops' multiplications one step on one ball takes.
inline constexpr double kStepTerms = 4;

extern const Composition kMatmul, kSoftmax, kLayerNorm, kRmsNorm, kAttention;

}  // namespace opjury::composed
