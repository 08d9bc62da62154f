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
  naive::Allowances allowances;
  FloatFormat accumulator;  // whose `smallest` is what an underflow may lose
  size_t output = 0;        // the one at hand
};

struct Composition {
  // These two are as in an Oracle.
  Specs (*outputs)(const Checker& check);
  double (*terms)(const Checker& check);
  // No tensor of the call is empty.
  Node (*formula)(const Checker& check, std::span<const Node> inputs);
  // Allows for what sound kernels differ on although the formula decides it, as a NaN that a mask
  // hides, or adds what the formula cannot say. It gets the output, or each gradient.
  void (*adjust)(const Evaluated& call, ReferenceOutput& output) = nullptr;
  // As in an Oracle.
  double (*scratch)(const Checker& check, bool is_gradient) = nullptr;
};

naive::Oracle oracle_of(const Composition& composition);
naive::Oracle gradient_oracle_of(const Composition& composition);

// Leaves unjudged the elements whose true values `is_left_out` holds for.
void leave_out_values(ReferenceOutput& output, const std::function<bool(double)>& is_left_out);

void widen_bounds(ReferenceOutput& output, double amount);

double largest_finite(const Values& values);

// Vector code may clamp the argument of exp, so that even -inf gets up to this weight.
inline double clamped_weight(const Evaluated& call) { return 2 * call.accumulator.smallest_normal; }

// About how many of the naive loops' multiplications one step on one ball takes.
inline constexpr double kStepTerms = 4;

extern const Composition kMatmul, kSoftmax, kLayerNorm, kRmsNorm, kAttention;

}  // namespace opjury::composed
