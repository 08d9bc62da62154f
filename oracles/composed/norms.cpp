#include <algorithm>

#include "oracles/composed/composition.h"

namespace opjury::composed {
namespace {

// Where X's rank is unknown, the normalised axes are as many as a negative axis or a parameter
// says.
Dims unknown_normalised_axes(const Checker& check) {
  const int64_t axis = check.integer("axis");
  for (const TensorSpec& parameter : std::span(check.call.inputs).subspan(1)) {
    if (!parameter.shape) continue;
    const int64_t rank = std::ssize(*parameter.shape);
    // Any other rank than the parameter's breaks the same rule.
    return Dims(rank > 0 && (axis >= 0 || axis == -rank) ? rank : rank + 1, kUnknown);
  }
  return {};
}

// Fills in the sizes that only the scale or the bias states.
void check_norm_parameters(const Checker& check, std::span<int64_t> normalised) {
  using naive::Size;
  for (size_t input = 1; input < check.call.inputs.size(); ++input) {
    const char* rule = input == 1 ? "the scale has the shape of the normalised axes"
                                  : "the bias has the shape of the normalised axes";
    const Dims own = check.shape_of_rank(input, normalised.size(), rule);
    for (size_t axis = 0; axis < own.size(); ++axis) {
      check.require(own[axis] != 0 && !differ(Size::of(own[axis]), Size::of(normalised[axis])),
                    rule);
      if (normalised[axis] == kUnknown) normalised[axis] = own[axis];
    }
  }
}

Specs norm_outputs(const Checker& check) {
  const TensorSpec& x = check.call.inputs[0];
  check.require(check.number("epsilon") > 0, "epsilon is positive");
  if (!x.shape) {
    Dims normalised = unknown_normalised_axes(check);
    check_norm_parameters(check, normalised);
    return {{x.dtype}};
  }
  Dims shape = *x.shape;
  check.require(!shape.empty(), "the rank is at least 1");
  const std::span normalised =
      std::span(shape).subspan(check.axis(check.integer("axis"), shape.size()));
  for (int64_t size : normalised) check.require(size != 0, "the normalised axes are not empty");
  check_norm_parameters(check, normalised);
  return {{x.dtype, shape}};
}

int64_t row_length(const Checker& check) {
  const Dims& shape = *check.call.inputs[0].shape;
  const int64_t first = check.axis(check.integer("axis"), shape.size());
  return element_count(Dims(shape.begin() + first, shape.end()));
}

template <bool kIsCentred>
Node norm_formula(const Checker& check, std::span<const Node> inputs) {
  const Dims shape = inputs[0].shape();
  const int64_t length = row_length(check);
  Node rows = reshaped(inputs[0], {element_count(shape) / length, length});
  if (kIsCentred) rows = rows - mean(rows, 1);
  // A backward pass may recover each element from the rounded output. A computed 1 stands for
  // that rounding, since the backward pass takes whatever is computed as rounded.
  if (size_of(rows.graph->data_dtype()) == 2) rows = rows * rsqrt(rows.graph->number(1));
  rows = rows * rsqrt(mean(rows * rows, 1) + rows.graph->number(check.number("epsilon")));
  if (inputs.size() > 1) rows = rows * reshaped(inputs[1], {length});
  if (inputs.size() > 2) rows = rows + reshaped(inputs[2], {length});
  return reshaped(rows, shape);
}

// Kernels multiply by the scale, the length and the inverse deviation in any order. A partial
// product may then overflow, or underflow before the other factors magnify what it lost.
void allow_for_any_order(const Evaluated& call, ReferenceOutput& output) {
  const auto factor = [&](size_t input) {
    return std::max(largest_finite(call.inputs[input]), 1.0);
  };
  const double inverse = std::max(1 / std::sqrt(call.check.number("epsilon")), 1.0);
  double reach = factor(0) * (call.check.call.inputs.size() > 1 ? factor(1) : 1) * inverse;
  if (call.is_gradient) {
    const auto length = static_cast<double>(row_length(call.check));
    reach *= length * factor(call.inputs.size() - 1) * inverse * inverse;
  }
  const bool may_overflow = reach > call.accumulator.largest;
  widen_bounds(output, reach * call.accumulator.smallest);
  // In x * scale - mean * scale, and in the gradient's closed forms, an infinity meets other terms.
  leave_out_values(output, [&](double value) {
    return may_overflow || std::isinf(value) || (call.is_gradient && std::isnan(value));
  });
}

double norm_terms(const Checker&) { return 6 * kStepTerms; }

}  // namespace

const Composition kLayerNorm{norm_outputs, norm_terms, norm_formula<true>, allow_for_any_order};
const Composition kRmsNorm{norm_outputs, norm_terms, norm_formula<false>, allow_for_any_order};

}  // namespace opjury::composed
