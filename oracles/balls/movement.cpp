// Views, writes through them, and casts.

#include "oracles/balls/primitive.h"

namespace opjury::balls {
namespace {

// The parameters are an offset and strides, into the operand's elements in row-major order.
Balls view_within(const Application& call, const Balls& dense, const Dims& shape) {
  const int64_t offset = call.parameter(0);
  return dense.view(shape, {call.step.parameters.begin() + 1, call.step.parameters.end()}, offset);
}

Balls view(Application& call) {
  return view_within(call, call.operands[0].dense(), call.step.shape);
}

Balls write(Application& call) {
  const Balls source = call.operands[1].dense();
  Balls result = std::move(call.operands[0]).writable();
  result.storage->is_computed |= source.storage->is_computed;
  view_within(call, result, source.shape).for_each([next = source.data()](Ball& ball) mutable {
    ball = *next++;
  });
  return result;
}

// Nobody takes an 8-bit float by the way, so no kernel may skip the rounding.
Ball quantised(DType dtype, Ball ball) {
  if (!ball.is_finite()) return std::isnan(ball.mid) ? ball : unjudged();
  const Ball result = spanning(round_to(dtype, ball.mid), round_to(dtype, ball.low()),
                               round_to(dtype, ball.high()));
  return result.is_finite() ? result : unjudged();
}

Ball truncated(const Rounding& rounding, Ball ball) {
  const auto [lowest, highest] = integer_range(rounding.dtype);
  if (!(ball.low() > static_cast<double>(lowest) - 1 &&
        ball.high() < static_cast<double>(highest) + 1))
    return unjudged();
  return spanning(std::trunc(ball.mid), std::trunc(ball.low()), std::trunc(ball.high()));
}

Balls cast(Application& call) {
  Balls& source = call.operands[0];
  const DType dtype = call.step.dtype;
  if (is_widening(source.dtype, dtype)) {
    source.dtype = dtype;
    return source;
  }
  source.mark_read();
  Balls result = call.each<1>([&](Ball ball) {
    if (dtype == DType::boolean)
      return Ball{ball.mid != 0 ? 1.0 : 0, !ball.is_exact() && ball.may_be_zero() ? 1.0 : 0};
    if (is_integer(dtype) && !is_integer(source.dtype)) return truncated(call.rounding, ball);
    return !is_integer(dtype) && size_of(dtype) == 1 ? quantised(dtype, ball)
                                                     : call.rounding.kept(ball);
  });
  result.storage->is_computed = source.storage->is_computed;
  return result;
}

}  // namespace

bool is_widening(DType from, DType to) {
  if (from == to || from == DType::boolean) return true;
  if (size_of(to) <= size_of(from)) return false;
  if (is_integer(to)) return is_integer(from);
  return !is_integer(from) || float_format(to).precision >= 8 * size_of(from);
}

Primitives movement_primitives() {
  return {{"view", Primitive::view, 1, view},
          {"write", Primitive::move, 2, write},
          {"cast", Primitive::view, 1, cast}};
}

}  // namespace opjury::balls
