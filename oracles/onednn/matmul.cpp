#include <algorithm>

#include "oracles/onednn/translation.h"

namespace opjury::onednn {
namespace {

Tensor with_rank(Tensor tensor, int64_t rank) {
  while (tensor.rank() < rank) tensor = unsqueeze(tensor, 0);
  return tensor;
}

Tensor with_axes(const Tensor& tensor, const Dims& order) {
  Dims shape;
  Dims strides;
  for (int64_t axis : order) {
    shape.push_back(tensor.shape()[axis]);
    strides.push_back(tensor.strides()[axis]);
  }
  return tensor.as_strided(shape, strides);
}

Tensor transposed_matrices(const Tensor& tensor) {
  Dims order = axis_order(Dims(tensor.rank(), 0));
  std::swap(order.back(), order.end()[-2]);
  return with_axes(tensor, order);
}

// oneDNN's manual asks that each factor be contiguous along a row or a column, and Y along a row.
bool is_contiguous(const Tensor& tensor, int64_t from_end) {
  return tensor.strides().end()[-from_end] == 1;
}
bool needs_copy(const Tensor& factor) {
  return !is_contiguous(factor, 1) && !is_contiguous(factor, 2);
}

Matmul stage_product(Translation& translation, const Tensor& a, const Tensor& b, const Tensor& y,
                     const std::function<DType(const Tensor&)>& dtype_of) {
  translation.require_no_empty_sums();
  if (a.rank() != b.rank()) translation.rewritings.emplace_back("batch axes of size 1 added");
  if (needs_copy(a) || needs_copy(b) || !is_contiguous(y, 1))
    translation.rewritings.emplace_back("a strided tensor copied");
  const auto stage = [&](const Tensor& factor) {
    return translation.stage_input(with_rank(factor, y.rank()), dtype_of(factor),
                                   needs_copy(factor));
  };
  const bool packs = translation.form == Form::packed;
  return {stage(a),
          packs ? translation.stage_weights(with_rank(b, y.rank()), dtype_of(b)) : stage(b),
          translation.stage_output(y, dtype_of(y), !is_contiguous(y, 1)),
          packs ? Layout::any : Layout::given};
}

// A dense copy in which the `summed` batch axes have joined the inner axis, and have the size 1.
Tensor with_longer_sums(Translation& translation, const Tensor& factor, const Dims& summed,
                        int64_t inner, DType dtype) {
  Dims order;
  Dims shape = factor.shape();
  for (int64_t axis = 0; axis < factor.rank(); ++axis) {
    if (axis == inner) order.insert(order.end(), summed.begin(), summed.end());
    if (std::ranges::count(summed, axis) == 0) order.push_back(axis);
  }
  for (int64_t axis : summed) shape[inner] *= std::exchange(shape[axis], 1);
  return reshaped(translation.stage_input(with_axes(factor, order), dtype, true), shape);
}

void multiply_in(Translation& translation, DType dtype, const Tensor& a, const Tensor& b,
                 const Tensor& y) {
  translation.use(stage_product(translation, a, b, y, [=](const Tensor&) { return dtype; }));
}

}  // namespace

Matmul stage_matmul(Translation& translation, const Tensor& a, const Tensor& b, const Tensor& y) {
  return stage_product(translation, a, b, y, &Tensor::dtype);
}

void translate_matmul(Translation& translation) {
  multiply_in(translation, translation.carrier(Effect::sums_products), translation.inputs[0],
              translation.inputs[1], translation.outputs[0]);
}

void translate_matmul_grad(Translation& translation) {
  translation.rewritings.emplace_back("the gradients as two products");
  const DType dtype = translation.carrier(Effect::approximates);
  const Tensor& dy = translation.inputs[2];
  const int64_t rank = dy.rank();
  const bool of_b = translation.for_weights;
  const Tensor other = transposed_matrices(with_rank(translation.inputs[of_b ? 0 : 1], rank));
  const Tensor gradient = with_rank(translation.outputs[of_b ? 1 : 0], rank);
  Tensor left = of_b ? other : dy;
  Tensor right = of_b ? dy : other;
  Dims summed;
  for (int64_t axis = 0; axis + 2 < rank; ++axis) {
    if (gradient.shape()[axis] != dy.shape()[axis]) summed.push_back(axis);
  }
  if (!summed.empty()) {
    left = with_longer_sums(translation, left, summed, rank - 1, dtype);
    right = with_longer_sums(translation, right, summed, rank - 2, dtype);
  }
  multiply_in(translation, dtype, left, right, gradient);
}

}  // namespace opjury::onednn
