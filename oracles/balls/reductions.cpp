// Sums, products and extremes along an axis, as totals or as running ones.

#include "oracles/balls/arithmetic.h"
#include "oracles/balls/primitive.h"

namespace opjury::balls {
namespace {

struct Summing {
  void take(Ball term) { sum.add(term); }
  Ball result() const { return sum.total(rounding, rounding.accumulator); }

  const Rounding& rounding;
  BallSum sum{};
};

// The last rounding may come after each factor too, as it does in PyTorch.
struct Multiplying {
  void take(Ball factor) { product = multiplied(rounding, product, factor); }
  Ball result() const { return product; }

  const Rounding& rounding;
  Ball product{1};
};

template <bool kIsMaximum>
struct Choosing {
  void take(Ball candidate) {
    best = kIsMaximum ? larger(candidate, best) : smaller(candidate, best);
  }
  Ball result() const { return best; }

  const Rounding& rounding;
  Ball best{kIsMaximum ? -HUGE_VAL : HUGE_VAL};
};

template <class Fold>
Balls total(Application& call) {
  return call.along_axis(1, [&](Line from, Line to) {
    Fold fold{call.rounding};
    for (int64_t i = 0; i < from.size; ++i) fold.take(from[i]);
    to[0] = fold.result();
  });
}

template <class Fold>
Balls running(Application& call) {
  return call.along_axis(std::nullopt, [&](Line from, Line to) {
    Fold fold{call.rounding};
    for (int64_t i = 0; i < from.size; ++i) {
      fold.take(from[i]);
      to[i] = fold.result();
    }
  });
}

}  // namespace

Primitives reduction_primitives() {
  return {{"sum", Primitive::arithmetic, 1, total<Summing>},
          {"cumsum", Primitive::arithmetic, 1, running<Summing>, 2},
          {"prod", Primitive::arithmetic, 1, total<Multiplying>},
          {"cumprod", Primitive::arithmetic, 1, running<Multiplying>},
          {"max", Primitive::decision, 1, total<Choosing<true>>},
          {"cummax", Primitive::decision, 1, running<Choosing<true>>},
          {"min", Primitive::decision, 1, total<Choosing<false>>},
          {"cummin", Primitive::decision, 1, running<Choosing<false>>}};
}

}  // namespace opjury::balls
