// Operations on the bits of integers. Any doubt about an operand leaves all the bits open.

#include "oracles/balls/primitive.h"

namespace opjury::balls {
namespace {

bool has_known_bits(Ball ball) {
  return ball.is_exact() && std::abs(ball.mid) <= Rounding::kExactIntegers;
}

template <class Operation>
Balls on_bits(Application& call) {
  require(is_integer(call.step.dtype), "bits are those of integers");
  return call.each<2>([&](Ball a, Ball b) {
    const auto result = [&](double x, double y) {
      return call.rounding.wrapped(Operation()(std::llrint(x), std::llrint(y)));
    };
    if (has_known_bits(a) && has_known_bits(b)) return result(a.mid, b.mid);
    // A value in doubt has few candidates, as that of a truth or of a rounding.
    constexpr double kMostRadius = 2;
    if (a.radius + b.radius > kMostRadius || a.largest() + b.largest() > Rounding::kExactIntegers)
      return unjudged();
    const auto candidates = [&](Ball ball) {
      const auto [lowest, highest] = integer_range(call.step.dtype);
      return std::pair(std::max<int64_t>(std::llrint(ball.low()), lowest),
                       std::min<int64_t>(std::llrint(ball.high()), highest));
    };
    const Ball likeliest = result(a.mid, b.mid);
    double radius = 0;
    for (auto [x, last_x] = candidates(a); x <= last_x; ++x) {
      for (auto [y, last_y] = candidates(b); y <= last_y; ++y)
        radius =
            std::max(radius, either(likeliest, call.rounding.wrapped(Operation()(x, y))).radius);
    }
    return Ball{likeliest.mid, radius};
  });
}

struct ShiftLeft {
  int64_t operator()(int64_t value, int64_t count) const {
    return count < 0 || count > 63 ? 0 : value << count;
  }
};

struct ShiftRight {
  int64_t operator()(int64_t value, int64_t count) const {
    return value >> (count < 0 || count > 63 ? 63 : count);
  }
};

// PyTorch refuses a divisor of 0, so no recorded call has one.
struct FloorDivide {
  int64_t operator()(int64_t a, int64_t b) const {
    return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  }
};

// The same bytes as another dtype.
Balls reinterpret(Application& call) {
  const Balls source = call.operands[0].dense();
  const int64_t from = size_of(source.dtype);
  const int64_t to = size_of(call.step.dtype);
  require(element_count(call.step.shape) * to <= source.size() * from, "the operand has the bytes");
  Values values(source.dtype, source.shape);
  for (int64_t i = 0; i < source.size(); ++i) {
    const Ball ball = source.data()[i];
    if (!is_integer(source.dtype)) values.reals[i] = ball.mid;
    if (is_integer(source.dtype) && has_known_bits(ball))
      values.integers[i] = std::llrint(ball.mid);
  }
  const Tensor bytes = to_tensor(values, source.dtype);
  const Tensor other = Tensor::empty(call.step.dtype, call.step.shape);
  std::copy_n(bytes.bytes(), other.size() * to, other.bytes());
  Balls result(read_values(other));
  for (int64_t byte = 0; byte < result.size() * to; byte += std::min(from, to)) {
    const Ball ball = source.data()[byte / from];
    if (!ball.is_exact() || std::isnan(ball.mid)) result.data()[byte / to] = unjudged();
  }
  return result;
}

}  // namespace

Primitives bit_primitives() {
  return {{"and", Primitive::decision, 2, on_bits<std::bit_and<>>},
          {"or", Primitive::decision, 2, on_bits<std::bit_or<>>},
          {"xor", Primitive::decision, 2, on_bits<std::bit_xor<>>},
          {"shift_left", Primitive::decision, 2, on_bits<ShiftLeft>},
          {"shift_right", Primitive::decision, 2, on_bits<ShiftRight>},
          {"floor_divide", Primitive::decision, 2, on_bits<FloorDivide>},
          {"reinterpret", Primitive::decision, 1, reinterpret, 2}};
}

}  // namespace opjury::balls
