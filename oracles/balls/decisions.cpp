// Comparisons, choices and rounding to whole numbers: exact where the balls decide them.

#include "oracles/balls/arithmetic.h"
#include "oracles/balls/primitive.h"

namespace opjury::balls {
namespace {

Ball truth(bool holds, bool is_decided) { return {holds ? 1.0 : 0, is_decided ? 0 : 1.0}; }

template <class Relation>
Balls compare(Application& call) {
  return call.each<2>([](Ball a, Ball b) {
    const bool may_meet = a.low() <= b.high() && b.low() <= a.high();
    const bool is_decided =
        a.is_judged() && b.is_judged() && (!may_meet || (a.is_exact() && b.is_exact()));
    return truth(Relation()(a.mid, b.mid), is_decided);
  });
}

Balls is_nan(Application& call) {
  return call.each<1>([](Ball x) { return truth(std::isnan(x.mid), x.is_judged()); });
}

Balls sign_bit(Application& call) {
  return call.each<1>([](Ball x) {
    return truth(std::signbit(x.mid), !std::isnan(x.mid) && (x.is_exact() || !x.may_be_zero()));
  });
}

Balls choose(Application& call) {
  Balls result = call.each<3>([](Ball condition, Ball yes, Ball no) {
    if (condition.mid == 0) std::swap(yes, no);
    return condition.is_exact() ? yes : either(yes, no);
  });
  result.storage->is_computed =
      call.operands[1].storage->is_computed || call.operands[2].storage->is_computed;
  return result;
}

template <Ball (*kRule)(Ball, Ball)>
Balls extreme(Application& call) {
  return call.each<2>([](Ball a, Ball b) { return kRule(a, b); });
}

template <double (*kWhole)(double)>
Balls to_whole(Application& call) {
  return call.each<1>([](Ball x) {
    return x.is_finite() ? spanning(kWhole(x.mid), kWhole(x.low()), kWhole(x.high())) : x;
  });
}

// With the dividend's sign. It is exact, and jumps where the quotient is whole.
Balls remainder(Application& call) {
  return call.each<2>([](Ball a, Ball b) {
    const double value = std::fmod(a.mid, b.mid);
    if (b.may_be_zero()) return unjudged();
    if (a.is_exact() && b.is_exact()) return beyond_numbers(value, a, b);
    const double moved = a.radius + std::abs(a.mid / b.mid) * b.radius + b.radius;
    if (!std::isfinite(value + moved)) return unjudged();
    const bool may_jump = moved + std::abs(value) >= std::abs(b.mid) ||
                          (moved >= std::abs(value) && a.largest() >= std::abs(b.mid) - b.radius);
    return Ball{value, may_jump ? 2 * b.largest() : moved};
  });
}

}  // namespace

Primitives decision_primitives() {
  return {{"lt", Primitive::decision, 2, compare<std::less<>>},
          {"le", Primitive::decision, 2, compare<std::less_equal<>>},
          {"eq", Primitive::decision, 2, compare<std::equal_to<>>},
          {"ne", Primitive::decision, 2, compare<std::not_equal_to<>>},
          {"isnan", Primitive::decision, 1, is_nan},
          {"signbit", Primitive::decision, 1, sign_bit},
          {"where", Primitive::decision, 3, choose, 1, true},
          {"maximum", Primitive::decision, 2, extreme<larger>},
          {"minimum", Primitive::decision, 2, extreme<smaller>},
          {"floor", Primitive::decision, 1, to_whole<::floor>},
          {"ceil", Primitive::decision, 1, to_whole<::ceil>},
          {"trunc", Primitive::decision, 1, to_whole<::trunc>},
          {"round", Primitive::decision, 1, to_whole<::nearbyint>},
          {"fmod", Primitive::decision, 2, remainder, 2}};
}

}  // namespace opjury::balls
