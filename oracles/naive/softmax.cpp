#include "oracles/naive/softmax.h"

#include "oracles/naive/bounds.h"

namespace opjury::naive {
namespace {

Specs softmax_outputs(const Checker& check) {
  const TensorSpec& x = check.call.inputs[0];
  const int64_t axis = check.integer("axis");
  if (x.shape) {
    check.require(!x.shape->empty(), "the rank is at least 1");
    check.axis(axis, x.shape->size());
  }
  return {{x.dtype, x.shape}};
}

// The bounds are worked out on logarithms, where the error of each step simply adds.
std::vector<Truth> softmax_of_row(const Arithmetic& arithmetic, std::span<const double> row,
                                  bool takes_log) {
  // exp gets 4 ULPs. A kernel may scale x and the maximum apart, as exp2(x log2e - max log2e) does.
  constexpr double kExpSteps = 8;
  constexpr double kArgumentSteps = 4;
  const double most = std::ranges::max(row);
  const auto exp_error = [&](double x) {
    const double per_unit = arithmetic.gamma(kArgumentSteps);
    return arithmetic.gamma(kExpSteps) + per_unit * std::abs(x) + per_unit * std::abs(most);
  };
  // Subtracting or scaling a value near the end of the range may overflow.
  const bool is_judged =
      std::isfinite(most) && std::ranges::all_of(row, [&](double x) {
        return std::isinf(x) || std::abs(x) < arithmetic.accumulator().largest / 2;
      });

  long double sum = 0;
  long double highest_sum = 0;
  for (double x : row) {
    sum += std::exp(x - most);
    if (!std::isinf(x)) highest_sum += std::exp(x - most + (exp_error(x) - exp_error(most)));
  }
  // The online form rescales its sum as well as adding to it.
  const double sum_error = exp_error(most) + static_cast<double>(std::log(highest_sum / sum)) +
                           arithmetic.gamma(2 * static_cast<double>(row.size()) + kExpSteps);
  const auto log_sum = static_cast<double>(std::log(sum));

  std::vector<Truth> truths;
  truths.reserve(row.size());
  for (double x : row) {
    const double log_weight = x - most - log_sum;
    const double weight = std::exp(log_weight);
    const double error = std::isinf(x) ? 0 : exp_error(x) + sum_error;
    const double excess = error < 1 ? weight * std::expm1(error) : std::exp(log_weight + error);
    // Vector code clamps the argument of exp near the smallest normal result.
    Bound bound = arithmetic.rounded(
        weight, std::min(excess, 1.0) + 2 * arithmetic.accumulator().smallest_normal);
    if (takes_log) bound = std::isinf(x) ? Bound{} : arithmetic.rounded(log_weight, error);
    if (!std::isinf(x)) bound.magnitude = (takes_log ? 1 : weight) * (1 - log_weight);
    truths.push_back({takes_log ? log_weight : weight, is_judged ? bound : kNotJudged});
  }
  return truths;
}

Reference softmax(const Checker& check, Inputs inputs, const Specs& outputs) {
  const Values& x = inputs[0];
  ReferenceOutput y = bounded_output(outputs[0]);
  if (x.size() == 0) return reference_of(std::move(y));
  const Arithmetic arithmetic(inputs, y.values.dtype);
  const int64_t axis = check.axis(check.integer("axis"), x.shape.size());
  const bool takes_log = check.flag("log");
  const Dims strides = row_major_strides(x.shape);
  Dims rows = x.shape;
  std::vector<double> row(std::exchange(rows[axis], 1));
  for_each_offset(rows, strides, [&](int64_t start) {
    for (int64_t i = 0; i < std::ssize(row); ++i) row[i] = x.reals[start + i * strides[axis]];
    const std::vector<Truth> truths = softmax_of_row(arithmetic, row, takes_log);
    for (int64_t i = 0; i < std::ssize(row); ++i) store(y, start + i * strides[axis], truths[i]);
  });
  return reference_of(std::move(y));
}

}  // namespace

const Oracle kSoftmax{softmax_outputs, softmax, [](const Checker&) { return 4.0; }};

}  // namespace opjury::naive
