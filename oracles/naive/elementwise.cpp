

#include "oracles/naive/bounds.h"
#include "oracles/naive/naive.h"

namespace opjury::naive {
namespace {

// The budget of exp, tanh and hypot with the arithmetic around them. One ULP is two roundoffs.
constexpr double kFunctionSteps = 2 * 4;

Specs activation_outputs(const Checker& check) {
  activation_alpha(check);
  return {{check.call.inputs[0].dtype, check.call.inputs[0].shape}};
}

Truth activate(const std::string& mode, double alpha, const Arithmetic& arithmetic, double x,
               bool is_relative) {
  // Each of these is a difference in some sound formula, such as exp(x) - 1, 1 - 2 / (e^2x + 1)
  // or 1/2 + tanh(x/2)/2, so its budget counts in ULPs of the terms and not of the result.
  const auto approximated = [&](double value, double terms) -> Truth {
    Bound bound = arithmetic.rounded(value, arithmetic.gamma(kFunctionSteps) * terms);
    bound.magnitude = terms;
    if (!is_relative) return {value, bound};
    // In sigmoid's tail, exp carries the error of its argument, and may be clamped or flushed.
    const bool is_tail = mode == "sigmoid" && x < 0 && value > 0;
    const double steps = kFunctionSteps + (is_tail ? -2 * x : 0);
    const Bound relative = arithmetic.rounded(
        value, arithmetic.gamma(steps) * std::abs(value) +
                   2 * std::max(terms, 1.0) * arithmetic.accumulator().smallest_normal);
    return {value, relative.limit < bound.limit ? relative : bound};
  };
  if (std::isnan(x)) return {x, {}};
  if (mode == "sigmoid") return approximated(1 / (1 + std::exp(-x)), 1);
  if (mode == "tanh") return approximated(std::tanh(x), 1);
  if (x >= 0) return {x, {}};
  if (mode == "relu") return {0, {}};
  if (mode == "elu") return approximated(alpha * std::expm1(x), std::abs(alpha));
  const double value = alpha * x;
  if (std::isinf(x)) return {value, alpha == 0 ? kNotJudged : Bound{}};
  if (std::isinf(value)) return {value, kNotJudged};
  // Alpha is rounded to the accumulator, and so is the product.
  return {value, arithmetic.rounded(
                     value, arithmetic.gamma(2) * std::abs(value) + arithmetic.underflow(1))};
}

template <bool is_relative>
Reference activation(const Checker& check, Inputs inputs, const Specs& outputs) {
  const std::string mode = check.choice("mode");
  const double alpha = activation_alpha(check);
  ReferenceOutput y = bounded_output(outputs[0]);
  const Arithmetic arithmetic(inputs, y.values.dtype);
  for (int64_t i = 0; i < y.values.size(); ++i) {
    store(y, i, activate(mode, alpha, arithmetic, inputs[0].reals[i], is_relative));
  }
  return reference_of(std::move(y));
}

Specs abs_outputs(const Checker& check) {
  return {{real_dtype(check.call.inputs[0].dtype), check.call.inputs[0].shape}};
}

Truth modulus(const Arithmetic& arithmetic, double real, double imaginary) {
  const double value = std::hypot(real, imaginary);
  if (std::isfinite(value)) {
    return {value, arithmetic.rounded(
                       value, arithmetic.gamma(kFunctionSteps) * value + arithmetic.underflow(1))};
  }
  // hypot lets an infinity win over a NaN, and the plain formula does not.
  const bool has_nan = std::isnan(real) || std::isnan(imaginary);
  const bool has_infinity = std::isinf(real) || std::isinf(imaginary);
  return {value, has_nan == has_infinity ? kNotJudged : Bound{}};
}

Reference absolute_value(const Checker&, Inputs inputs, const Specs& outputs) {
  const Values& x = inputs[0];
  ReferenceOutput y = bounded_output(outputs[0]);
  const Arithmetic arithmetic(inputs, y.values.dtype);
  for (int64_t i = 0; i < x.size(); ++i) {
    if (is_integer(x.dtype)) {
      const bool wraps = x.integers[i] == integer_range(x.dtype).first;
      y.values.integers[i] = wraps ? x.integers[i] : std::abs(x.integers[i]);
    } else if (is_complex(x.dtype)) {
      store(y, i, modulus(arithmetic, x.reals[2 * i], x.reals[2 * i + 1]));
    } else {
      y.values.reals[i] = std::abs(x.reals[i]);
    }
  }
  return reference_of(std::move(y));
}

}  // namespace

double activation_alpha(const Checker& check) {
  const std::string mode = check.choice("mode");
  check.require(!check.has("alpha") || mode == "leaky_relu" || mode == "elu",
                "only leaky_relu and elu take alpha");
  return check.has("alpha") ? check.number("alpha") : mode == "elu" ? 1 : 0.01;
}

const Oracle kActivation{.outputs = activation_outputs,
                         .compute = activation<false>,
                         .compute_relative = activation<true>};
const Oracle kAbs{abs_outputs, absolute_value};

}  // namespace opjury::naive
