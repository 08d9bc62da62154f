// Where values come from, and what a program takes for granted.

#include "oracles/balls/primitive.h"

namespace opjury::balls {
namespace {

const Values& data_of(const Application& call) {
  require(call.step.data.has_value(), "the step has data");
  return *call.step.data;
}

Balls input(Application& call) {
  const int64_t index = call.parameter(0);
  require(index >= 0 && index < std::ssize(call.inputs), "the call has that input");
  return call.inputs[index];
}

Balls constant(Application& call) { return Balls(data_of(call)); }

Balls repeated(const Application& call, Ball ball) {
  const Balls one(call.step.dtype, {}, false);
  *one.data() = ball;
  return one.broadcast_to(call.step.shape);
}

// A number in the source, which a kernel may have in the step's dtype or in a wider one.
Balls number(Application& call) {
  const Values& data = data_of(call);
  require(data.size() == 1, "a number is one value");
  if (is_integer(call.step.dtype)) return repeated(call, call.rounding.kept(*Balls(data).data()));
  const double value = data.number(0);
  double radius = 0;
  for (DType dtype : {call.rounding.dtype, call.rounding.in_accumulator().dtype}) {
    const double error = std::abs(round_to(dtype, value) - value);
    if (std::isfinite(error)) radius = std::max(radius, error);
  }
  return repeated(call, {value, radius});
}

Balls undefined(Application& call) { return repeated(call, unjudged()); }

Balls iota(Application& call) {
  Balls result(call.step.dtype, call.step.shape, false);
  result.for_each([next = 0.0](Ball& ball) mutable { ball.mid = next++; });
  return result;
}

// The reference read these values into Python, and went on as they said.
Balls assume(Application& call) {
  const auto agrees = [](Ball found, Ball recorded) {
    const bool is_same =
        found.mid == recorded.mid || (std::isnan(found.mid) && std::isnan(recorded.mid));
    if (!found.is_exact() || !is_same) throw PathInDoubt{};
    return found;
  };
  return call.each<2>(agrees);
}

}  // namespace

Primitives source_primitives() {
  return {{"input", Primitive::move, 0, input, 4},   {"constant", Primitive::move, 0, constant},
          {"number", Primitive::move, 0, number, 0}, {"undefined", Primitive::move, 0, undefined},
          {"iota", Primitive::move, 0, iota},        {"assume", Primitive::decision, 2, assume}};
}

}  // namespace opjury::balls
