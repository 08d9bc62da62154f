#include "oracles/composed/composition.h"

namespace opjury::composed {
namespace {

Specs norm_outputs(const Checker& check) {
  using naive::Size;
  const Specs& inputs = check.call.inputs;
  check.require(check.number("epsilon") > 0, "epsilon is positive");
  if (!inputs[0].shape) return {{inputs[0].dtype}};
  Dims shape = *inputs[0].shape;
  check.require(!shape.empty(), "the rank is at least 1");
  const int64_t first = check.axis(check.integer("axis"), shape.size());
  const std::span normalised(shape.begin() + first, shape.end());
  for (int64_t size : normalised) check.require(size != 0, "the normalised axes are not empty");
  for (size_t input = 1; input < inputs.size(); ++input) {
    const char* rule = input == 1 ? "the scale has the shape of the normalised axes"
                                  : "the bias has the shape of the normalised axes";
    const Dims own = check.shape_of_rank(input, normalised.size(), rule);
    for (size_t axis = 0; axis < own.size(); ++axis) {
      check.require(own[axis] != 0 && !differ(Size::of(own[axis]), Size::of(normalised[axis])),
                    rule);
      if (normalised[axis] == kUnknown) normalised[axis] = own[axis];
    }
  }
  return {{inputs[0].dtype, shape}};
}

template <bool kIsCentred>
Node norm_formula(const Checker& check, std::span<const Node> inputs) {
  const Dims shape = inputs[0].shape();
  const int64_t first = check.axis(check.integer("axis"), shape.size());
  const int64_t length = element_count(Dims(shape.begin() + first, shape.end()));
  Node rows = reshaped(inputs[0], {element_count(shape) / length, length});
  if (kIsCentred) rows = rows - mean(rows, 1);
  rows = rows * rsqrt(mean(rows * rows, 1) + rows.graph->number(check.number("epsilon")));
  if (inputs.size() > 1) rows = rows * reshaped(inputs[1], {length});
  if (inputs.size() > 2) rows = rows + reshaped(inputs[2], {length});
  return reshaped(rows, shape);
}

// Kernels take the gradient in closed forms, in which an infinity meets other terms.
void leave_out_wild_gradients(naive::Inputs, bool is_gradient, ReferenceOutput& output) {
  if (is_gradient) leave_out_values(output, [](double value) { return !std::isfinite(value); });
}

double norm_terms(const Checker&) { return 6 * kStepTerms; }

}  // namespace

const Composition kLayerNorm{norm_outputs, norm_terms, norm_formula<true>,
                             leave_out_wild_gradients};
const Composition kRmsNorm{norm_outputs, norm_terms, norm_formula<false>, leave_out_wild_gradients};

}  // namespace opjury::composed
