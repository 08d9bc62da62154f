#include <numeric>

#include "oracles/naive/blocked_sums.h"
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

void multiply_plainly(Inputs inputs, ReferenceOutput& y) {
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
}

void multiply_in_blocks(Inputs inputs, ReferenceOutput& y) {
  const int64_t rows = inputs[0].shape[0];
  const int64_t depth = inputs[1].shape[0];
  const int64_t columns = inputs[1].shape[1];
  const Arithmetic arithmetic(inputs, y.values.dtype);
  const bool whole = are_whole(inputs);
  const BlockedSums b(depth, columns, {}, [&](int64_t k, int64_t column) {
    return inputs[1].reals[k * columns + column];
  });
  Dims places(depth);
  std::iota(places.begin(), places.end(), 0);
  for (int64_t top = 0; top < rows; top += BlockedSums::kRows) {
    b.add_up(std::min(BlockedSums::kRows, rows - top), inputs[0].reals.data() + top * depth, places,
             [&](int64_t column, std::span<const Sum> sums) {
               for (int64_t row = 0; row < std::ssize(sums); ++row)
                 store(y, (top + row) * columns + column, sums[row].total(arithmetic, whole));
             });
  }
}

Reference gemm(const Checker& check, Inputs inputs, const Specs& outputs) {
  const int64_t columns = inputs[1].shape[1];
  const double products = static_cast<double>(inputs[0].size()) * static_cast<double>(columns);
  return matrix_product(check, inputs, outputs, summing_for(inputs, products, columns));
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

Reference matrix_product(const Checker& check, Inputs inputs, const Specs& outputs,
                         Summing summing) {
  ReferenceOutput y = bounded_output(outputs[0]);
  const auto compute = summing == Summing::blocked ? multiply_in_blocks : multiply_plainly;
  if (y.values.size() > 0) compute(inputs, y);
  allow_for_factoring(check.call, inputs, y);
  return reference_of(std::move(y));
}

const Oracle kGemm{gemm_outputs, gemm, gemm_terms};
const Oracle kDot{dot_outputs, dot};

}  // namespace opjury::naive
