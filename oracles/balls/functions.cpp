// Functions of one real number.

#include <numbers>

#include "oracles/balls/primitive.h"

namespace opjury::balls {
namespace {

// A vector library's error, in the accumulator's roundoffs. Two make a ULP.
struct Budget {
  double of_result = 8;
  // For a function that kernels get by subtracting from 1, or that has zeros away from 0.
  double of_one = 0;
  // For an argument that is scaled or reduced first, as in exp2(x * log2e).
  double of_argument = 0;
  // It is two steps in PyTorch, each rounded to the result's dtype.
  bool rounds_twice = false;
};

struct Function {
  std::string_view name;
  double (*value)(double);
  Budget budget{};
  // It is monotone between these, and undefined outside.
  double least = -HUGE_VAL;
  double most = HUGE_VAL;
  // For one that is not monotone: the most that it changes over a ball. Infinite across a pole.
  double (*change)(Ball) = nullptr;
};

double inverse_erf(double y) {
  if (!(std::abs(y) < 1)) return std::abs(y) == 1 ? y * HUGE_VAL : NAN;
  // Newton's method from below, where the function is concave.
  double x = 0;
  for (int step = 0; step < 64; ++step) {
    const double miss =
        std::abs(y) < 0.5 ? std::abs(y) - std::erf(x) : std::erfc(x) - (1 - std::abs(y));
    x += miss * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi);
  }
  return std::copysign(x, y);
}

double digamma(double x) {
  if (x <= 0)
    return digamma(1 - x) - std::numbers::pi / std::tan(std::numbers::pi * (x - std::round(x)));
  double shifted = 0;
  while (x < 32) shifted -= 1 / x++;
  const double y = 1 / (x * x);
  return shifted + std::log(x) - 0.5 / x -
         y * (1.0 / 12 - y * (1.0 / 120 - y * (1.0 / 252 - y / 240)));
}

double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

bool holds_gamma_pole(Ball x) { return std::ceil(x.low()) <= std::min(x.high(), 0.0); }

double change_at_ends(double (*function)(double), Ball x) {
  return spanning(function(x.mid), function(x.low()), function(x.high())).radius;
}

double wave_change(Ball x) { return std::min(x.radius, 2.0); }

double tangent(double x) { return std::tan(x); }

double tangent_change(Ball x) {
  const bool holds_pole = x.radius > 1 || std::cos(x.low()) * std::cos(x.high()) <= 0;
  return holds_pole ? HUGE_VAL : change_at_ends(tangent, x);
}

double digamma_change(Ball x) {
  return holds_gamma_pole(x) ? HUGE_VAL : change_at_ends(digamma, x);
}

double log_gamma_change(Ball x) {
  if (holds_gamma_pole(x)) return HUGE_VAL;
  return x.radius * std::max(std::abs(digamma(x.low())), std::abs(digamma(x.high())));
}

constexpr Budget kNearOne{8, 8};
constexpr Budget kScaled{8, 0, 3};
constexpr Budget kScaledNearOne{8, 8, 3};
// The hardware's logarithm errs by ULPs of 1 around 1.
constexpr Budget kLogarithm{8, 6};

constexpr Function kFunctions[] = {
    {"sqrt", [](double x) { return std::sqrt(x); }, {4}, 0},
    {"rsqrt", [](double x) { return 1 / std::sqrt(x); }, {6, 0, 0, true}, 0},
    {"exp", [](double x) { return std::exp(x); }, kScaled},
    {"exp2", [](double x) { return std::exp2(x); }, kScaled},
    {"expm1", [](double x) { return std::expm1(x); }, kScaledNearOne},
    {"log", [](double x) { return std::log(x); }, kLogarithm, 0},
    {"log2", [](double x) { return std::log2(x); }, kLogarithm, 0},
    {"log10", [](double x) { return std::log10(x); }, kLogarithm, 0},
    {"log1p", [](double x) { return std::log1p(x); }, kNearOne, -1},
    {"sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }, {8, 4}},
    {"tanh", [](double x) { return std::tanh(x); }, kNearOne},
    {"erf", [](double x) { return std::erf(x); }, kNearOne},
    {"erfc", [](double x) { return std::erfc(x); }, kNearOne},
    {"erfinv", inverse_erf, {8, 0, 2}, -1, 1},
    {"sinh", [](double x) { return std::sinh(x); }, kScaledNearOne},
    {"asin", [](double x) { return std::asin(x); }, kNearOne, -1, 1},
    {"acos", [](double x) { return std::acos(x); }, kNearOne, -1, 1},
    {"atan", [](double x) { return std::atan(x); }},
    {"asinh", [](double x) { return std::asinh(x); }, kNearOne},
    {"acosh", [](double x) { return std::acosh(x); }, kNearOne, 1},
    {"atanh", [](double x) { return std::atanh(x); }, kNearOne, -1, 1},
    {.name = "sin",
     .value = [](double x) { return std::sin(x); },
     .budget = kScaledNearOne,
     .change = wave_change},
    {.name = "cos",
     .value = [](double x) { return std::cos(x); },
     .budget = kScaledNearOne,
     .change = wave_change},
    {.name = "tan", .value = tangent, .budget = kScaled, .change = tangent_change},
    {.name = "lgamma", .value = log_gamma, .budget = {16, 32, 2}, .change = log_gamma_change},
    {.name = "digamma", .value = digamma, .budget = {16, 64, 2}, .change = digamma_change}};

Ball image(const Function& function, const Rounding& rounding, Ball x) {
  const Budget& budget = function.budget;
  const double value = function.value(x.mid);
  if (!x.is_judged() || std::isnan(value)) return beyond_numbers(value, x);
  // log(0) is -inf in any arithmetic, and a root of 0 is 0.
  if (x.is_exact() && (std::isinf(x.mid) || x.mid == function.least || x.mid == function.most) &&
      (std::isinf(value) || (value == 0 && budget.of_one == 0)))
    return {value};
  double change = 0;
  if (x.is_finite()) x.radius += budget.of_argument * rounding.unit * x.largest();
  if (x.low() < function.least || x.high() > function.most) return unjudged(value);
  if (!x.is_exact())
    change = function.change != nullptr ? function.change(x) : change_at_ends(function.value, x);
  if (budget.rounds_twice) change = rounding.rounded(value, change).radius;
  // Vector code clamps its argument where the result would be subnormal.
  return rounding.rounded(
      value, change +
                 rounding.unit * (budget.of_result * (std::abs(value) + change) + budget.of_one) +
                 2 * rounding.accumulator.smallest_normal);
}

Balls apply_function(Application& call) {
  const Function& function =
      *std::ranges::find(kFunctions, call.step.primitive->name, &Function::name);
  return call.each<1>([&](Ball x) { return image(function, call.rounding, x); });
}

}  // namespace

Primitives function_primitives() {
  Primitives primitives;
  for (const Function& function : kFunctions)
    primitives.push_back({function.name, Primitive::arithmetic, 1, apply_function, 3});
  return primitives;
}

}  // namespace opjury::balls
