#include <algorithm>

#include "oracles/composed/composition.h"

namespace opjury::composed {
namespace {

using naive::Size;

Specs matmul_outputs(const Checker& check) {
  const TensorSpec& a = check.call.inputs[0];
  const TensorSpec& b = check.call.inputs[1];
  for (const TensorSpec* factor : {&a, &b})
    check.require(!factor->shape || factor->shape->size() >= 2, "ranks are at least 2");
  if (!a.shape || !b.shape) return {{a.dtype}};
  Dims shape = *a.shape;
  Dims other = *b.shape;
  check.require(!differ(Size::of(shape.back()), Size::of(other.end()[-2])), "A and B share K");
  const size_t rank = std::max(shape.size(), other.size());
  for (Dims* sizes : {&shape, &other}) sizes->insert(sizes->begin(), rank - sizes->size(), 1);
  for (size_t axis = 0; axis + 2 < rank; ++axis) {
    if (other[axis] == 1) continue;
    check.require(shape[axis] == 1 || !differ(Size::of(shape[axis]), Size::of(other[axis])),
                  "the leading axes broadcast");
    if (shape[axis] == 1 || shape[axis] == kUnknown) shape[axis] = other[axis];
  }
  shape.back() = other.back();
  return {{a.dtype, shape}};
}

// The product itself is vectorised. Most of the time goes into laying out its operands.
double matmul_terms(const Checker& check) {
  const Dims& a = *check.call.inputs[0].shape;
  const auto per = [](int64_t size) { return 1 / static_cast<double>(std::max<int64_t>(size, 1)); };
  const double layout = per(a.end()[-2]) + per(check.call.inputs[1].shape->back());
  return static_cast<double>(a.back()) * (0.25 + kStepTerms * layout);
}

Node matmul_formula(const Checker&, std::span<const Node> inputs) {
  return matmul(inputs[0], inputs[1]);
}

}  // namespace

const Composition kMatmul{matmul_outputs, matmul_terms, matmul_formula};

}  // namespace opjury::composed
