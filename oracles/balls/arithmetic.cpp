#include "oracles/balls/arithmetic.h"

#include "oracles/balls/primitive.h"

namespace opjury::balls {
namespace {

Ball divided(const Rounding& rounding, Ball a, Ball b) {
  // An approximate reciprocal, and a product.
  constexpr double kSteps = 5;
  const double quotient = a.mid / b.mid;
  if (b.may_be_zero()) return unjudged(quotient);
  if (!a.is_finite() || !b.is_finite()) return beyond_numbers(quotient, a, b);
  if (a.is_exactly(0)) return {quotient};
  int exponent = 0;
  if (a.is_exact() && b.is_exact() && std::abs(std::frexp(b.mid, &exponent)) == 0.5 &&
      quotient != 0)
    return rounding.kept({quotient});
  const double least = std::abs(b.mid) - b.radius;
  // The reciprocal may overflow, or be flushed.
  if (least < rounding.accumulator.smallest_normal ||
      least > 1 / rounding.accumulator.smallest_normal)
    return unjudged(quotient);
  const double spread = (a.radius + std::abs(quotient) * b.radius) / least;
  return rounding.rounded(quotient,
                          spread + kSteps * rounding.unit * (std::abs(quotient) + spread));
}

Ball raised(const Rounding& rounding, Ball base, Ball exponent) {
  const double power = std::pow(base.mid, exponent.mid);
  if (exponent.is_exactly(0)) return {1};
  if (!base.is_finite() || !exponent.is_finite()) {
    const bool is_decided = base.is_exact() && exponent.is_exact();
    return is_decided ? beyond_numbers(power, base, exponent) : unjudged(power);
  }
  if (!rounding.stored) {
    return base.is_exact() && exponent.is_exact() ? rounding.rounded(std::trunc(power), 0)
                                                  : unjudged();
  }
  const bool is_whole = exponent.is_exact() && std::trunc(exponent.mid) == exponent.mid;
  if ((base.low() < 0 && !is_whole) || (base.may_be_zero() && exponent.low() <= 0))
    return unjudged(power);
  if (base.is_exactly(0)) return {power};
  double spread = base.may_be_zero() ? std::abs(power) : 0;
  for (double x : {base.low(), base.high()}) {
    for (double y : {exponent.low(), exponent.high()})
      spread = std::max(spread, std::abs(std::pow(x, y) - power));
  }
  // It may be exp2(y * log2(x)), whose logarithm errs by ULPs of 1 too.
  const double steps = 8 + 4 * exponent.largest() * (1 + std::abs(std::log(base.largest())));
  // PyTorch takes a small whole power as products, and rounds after each.
  return rounding.rounded(
      power, spread +
                 (rounding.gamma(steps) + rounding.stored->roundoff) * (std::abs(power) + spread) +
                 rounding.accumulator.smallest_normal);
}

Ball angle(const Rounding& rounding, Ball y, Ball x) {
  constexpr double kSteps = 8;
  const double value = std::atan2(y.mid, x.mid);
  const double moved = x.radius + y.radius;
  if (moved > 0 && ((y.may_be_zero() && x.low() <= 0) || !x.is_finite() || !y.is_finite()))
    return unjudged(value);
  if (std::isnan(value)) return {value};
  const double distance = std::hypot(std::max(std::abs(x.mid) - x.radius, 0.0),
                                     std::max(std::abs(y.mid) - y.radius, 0.0));
  return rounding.rounded(
      value, (moved > 0 ? moved / distance : 0) + kSteps * rounding.unit * std::abs(value));
}

template <Ball (*kRule)(const Rounding&, Ball, Ball)>
Balls binary(Application& call) {
  return call.each<2>([&](Ball a, Ball b) { return kRule(call.rounding, a, b); });
}

Ball subtracted(const Rounding& rounding, Ball a, Ball b) { return added(rounding, a, negated(b)); }

// Only an integer can leave its dtype's range by this.
Ball with_sign_changed(const Rounding& rounding, Ball ball) {
  return rounding.stored ? ball : rounding.kept(ball);
}

Balls negate(Application& call) {
  return call.each<1>([&](Ball ball) { return with_sign_changed(call.rounding, negated(ball)); });
}

Balls absolute(Application& call) {
  return call.each<1>([&](Ball ball) {
    return with_sign_changed(call.rounding, {std::abs(ball.mid), ball.radius});
  });
}

}  // namespace

Primitives arithmetic_primitives() {
  return {{"add", Primitive::arithmetic, 2, binary<added>, 1, true},
          {"sub", Primitive::arithmetic, 2, binary<subtracted>, 1, true},
          {"mul", Primitive::arithmetic, 2, binary<multiplied>, 1, true},
          {"div", Primitive::arithmetic, 2, binary<divided>, 1, true},
          {"pow", Primitive::arithmetic, 2, binary<raised>, 8},
          {"atan2", Primitive::arithmetic, 2, binary<angle>, 4},
          {"neg", Primitive::decision, 1, negate, 1, true},
          {"abs", Primitive::decision, 1, absolute}};
}

}  // namespace opjury::balls
