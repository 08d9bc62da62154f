#include "oracles/naive/bounds.h"
#include "oracles/naive/naive.h"

namespace opjury::naive {
namespace {

Specs gemm_outputs(const Checker& check) {
  const Dims a = check.shape_of_rank(0, 2, "A and B are 2-D");
  const Dims b = check.shape_of_rank(1, 2, "A and B are 2-D");
  check.require(!differ(Size::of(a[1]), Size::of(b[0])), "A and B share K");
  return {{check.call.inputs[0].dtype, Dims{a[0], b[1]}}};
}

Reference gemm(const Checker& check, Inputs inputs, const Specs& outputs) {
  ReferenceOutput y = bounded_output(outputs[0]);
  const int64_t depth = inputs[1].shape[0];
  const int64_t columns = inputs[1].shape[1];
  const Arithmetic arithmetic(inputs, y.values.dtype);
  const bool whole = are_whole(inputs);
  for (int64_t i = 0; i < y.values.size(); ++i) {
    const int64_t row = i / columns;
    const int64_t column = i % columns;
    Sum sum;
    for (int64_t k = 0; k < depth; ++k) {
      sum.add_product(inputs[0].reals[row * depth + k], inputs[1].reals[k * columns + column]);
    }
    store(y, i, sum.total(arithmetic, whole));
  }
  allow_for_factoring(check.call, inputs, y);
  return reference_of(std::move(y));
}

double gemm_terms(const Checker& check) {
  return static_cast<double>(check.call.inputs[0].shape->back());
}

Specs dot_outputs(const Checker& check) {
  const Dims a = check.shape_of_rank(0, 1, "both inputs are 1-D");
  const Dims b = check.shape_of_rank(1, 1, "both inputs are 1-D");
  check.require(!differ(Size::of(a[0]), Size::of(b[0])), "lengths are equal");
  return {{check.call.inputs[0].dtype, Dims{}}};
}

Reference dot(const Checker& check, Inputs inputs, const Specs& outputs) {
  ReferenceOutput y = bounded_output(outputs[0]);
  const std::vector<double>& a = inputs[0].reals;
  const std::vector<double>& b = inputs[1].reals;
  const bool complex = is_complex(y.values.dtype);
  Sum real;
  Sum imaginary;
  bool has_infinity = false;
  for (size_t i = 0; i < a.size(); i += y.values.parts()) {
    real.add_product(a[i], b[i]);
    if (!complex) continue;
    real.add_product(-a[i + 1], b[i + 1]);
    imaginary.add_product(a[i], b[i + 1]);
    imaginary.add_product(a[i + 1], b[i]);
    for (double part : {a[i], a[i + 1], b[i], b[i + 1]}) has_infinity |= std::isinf(part);
  }
  const Arithmetic arithmetic(inputs, y.values.dtype);
  store(y, 0, real.total(arithmetic, are_whole(inputs)));
  if (complex) store(y, 1, imaginary.total(arithmetic, are_whole(inputs)));
  // In complex arithmetic an infinite part may turn the other into NaN, or a NaN into an infinity.
  if (complex && (has_infinity || !y.bounds[0].is_judged() || !y.bounds[1].is_judged())) {
    y.bounds.assign(2, kNotJudged);
  }
  allow_for_factoring(check.call, inputs, y);
  return reference_of(std::move(y));
}

}  // namespace

const Oracle kGemm{gemm_outputs, gemm, gemm_terms};
const Oracle kDot{dot_outputs, dot};

}  // namespace opjury::naive
