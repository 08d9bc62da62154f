#pragma once

#include <array>

#include "oracles/balls/balls.h"
#include "oracles/balls/program.h"
#include "oracles/balls/rounding.h"

namespace opjury::balls {

// A step at work.
struct Application {
  const Step& step;
  std::vector<Balls> operands;
  Rounding rounding;
  // The program's.
  std::span<const Balls> inputs;
  // For matrix products: the format of the call's 16-bit data, unless the class is strict.
  std::optional<DType> narrow;
  // A kernel may get this result from other intermediate values, which it kept in 16 bits.
  bool may_go_another_way;
  bool takes_tf32;
  // For each factor of such a product: a constant in it, below 1, that a kernel may apply last.
  std::array<double, 2> late_scales{1, 1};

  int64_t parameter(size_t index) const {
    require(index < step.parameters.size(), "the step has all its parameters");
    return step.parameters[index];
  }

  // `rule` takes a ball of each operand.
  template <int kOperands, class Rule>
  Balls each(Rule rule) const {
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return map(step.dtype, step.shape, rule, operands[kIndex]...);
    }
    (std::make_index_sequence<kOperands>());
  }

  // `rule` takes a line of the operand along the axis in the first parameter, and that of the
  // result, which has `length` elements or else as many.
  template <class Rule>
  Balls along_axis(std::optional<int64_t> length, Rule rule) const {
    const std::vector<Line> from = operands[0].lines(parameter(0));
    Dims shape = operands[0].shape;
    if (length) shape[parameter(0)] = *length;
    require(element_count(shape) == element_count(step.shape), "the result has the right size");
    const Balls result(step.dtype, shape);
    const std::vector<Line> to = result.lines(parameter(0));
    for (size_t i = 0; i < from.size(); ++i) rule(from[i], to[i]);
    return result.view(step.shape, row_major_strides(step.shape), 0);
  }
};

// The program took a path on values that the balls leave open, so nothing after it is judged.
struct PathInDoubt {};

struct Primitive {
  enum Kind : uint8_t {
    // It gives elements of its operands, and marks those that it reads by itself.
    view,
    // It gives elements of its operands, or of nothing.
    move,
    // Its result depends on the order of its operands' values, or on their bits.
    decision,
    arithmetic,
    softmax,
    product,
  };

  std::string_view name;
  Kind kind;
  size_t operands;
  Balls (*apply)(Application& call);
  // Beside that of one elementwise operation, for each element of the largest tensor.
  double cost = 1;
  // It is linear in each operand, as every view and move is too.
  bool is_linear = kind <= move;
};

// One family in each file.
using Primitives = std::vector<Primitive>;
Primitives source_primitives();
Primitives movement_primitives();
Primitives indexing_primitives();
Primitives arithmetic_primitives();
Primitives function_primitives();
Primitives decision_primitives();
Primitives bit_primitives();
Primitives reduction_primitives();
Primitives softmax_primitives();
Primitives ordering_primitives();
Primitives product_primitives();

// Whether a cast between these changes no value.
bool is_widening(DType from, DType to);

// What a computed value may become when a kernel keeps it in 16 bits.
inline Ball stored_as(DType narrow, Ball ball) {
  if (!ball.is_finite() || (ball.is_exact() && round_to(narrow, ball.mid) == ball.mid)) return ball;
  const FloatFormat& format = float_format(narrow);
  return {ball.mid, ball.radius + format.roundoff * ball.largest() + format.smallest / 2};
}

inline bool may_be_narrowed(const Balls& value) {
  return value.storage->is_computed && is_real_float(value.dtype) && size_of(value.dtype) > 2;
}

}  // namespace opjury::balls
