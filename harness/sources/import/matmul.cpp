#include "harness/sources/import/matmul.h"

#include "harness/case/edit.h"

namespace opjury::harness {

void swap_axes(TensorSpec& spec, size_t first, size_t second) {
  spec.strides = strides_of(spec);
  std::swap(spec.shape->at(first), spec.shape->at(second));
  std::swap(spec.strides[first], spec.strides[second]);
}

void merge_with_next_axis(TensorSpec& spec, size_t axis) {
  Dims strides = strides_of(spec);
  Dims& shape = *spec.shape;
  const int64_t outer = shape[axis];
  const int64_t inner = shape[axis + 1];
  const bool is_view = outer == 1 || inner == 1 ||
                       strides[axis] == static_cast<__int128_t>(strides[axis + 1]) * inner;
  const std::optional<int64_t> size = checked_element_count({outer, inner});
  if (!size) throw BadInput("a tensor has more than 2^63 - 1 elements");
  shape[axis] = *size;
  shape.erase(shape.begin() + axis + 1);
  strides.erase(strides.begin() + axis + (inner == 1 ? 1 : 0));
  spec.strides = is_view ? strides : row_major_strides(shape);
}

Case matmul_case(TensorSpec a, TensorSpec b) {
  Case test{"matmul", {}, {{std::move(a)}, {std::move(b)}}};
  if (test.shape(0).size() == 1) insert_axis(test.inputs[0], 0);
  if (test.shape(1).size() == 1) insert_axis(test.inputs[1], 1);
  return test;
}

std::vector<Case> product_cases(const TensorSpec& a, const TensorSpec& b) {
  if (a.shape->size() == 1 && b.shape->size() == 1) return {{"dot", {}, {{a}, {b}}}};
  const Case whole = matmul_case(a, b);
  Case test{"gemm", {}, whole.inputs};
  const Dims& left = test.shape(0);
  const Dims& right = test.shape(1);
  if (left.size() <= 2 && right.size() <= 2) return {test};
  const auto drop_first_axis = [](TensorSpec& spec) {
    spec.shape->erase(spec.shape->begin());
    if (!spec.strides.empty()) spec.strides.erase(spec.strides.begin());
  };
  bool shares_b = true;
  for (; right.size() > 2; drop_first_axis(test.inputs[1].spec)) shares_b &= right[0] == 1;
  while (left.size() > 2) {
    shares_b ? merge_with_next_axis(test.inputs[0].spec, 0) : drop_first_axis(test.inputs[0].spec);
  }
  return {test, whole};
}

Case quantised_case(const Case& product, bool is_per_channel, DType result) {
  const Dims& weights = product.shape(1);
  Dims channels;
  if (is_per_channel && !weights.empty())
    channels.push_back(product.op == "conv" ? weights.front() : weights.back());
  Case test{"qlinear_" + product.op, product.attrs};
  const auto add_scale_and_zero_point = [&](DType dtype, const Dims& shape) {
    test.inputs.insert(test.inputs.end(), {{{DType::f32, shape}}, {{dtype, shape}}});
  };
  for (size_t i = 0; i < 2; ++i) {
    test.inputs.push_back(product.inputs[i]);
    add_scale_and_zero_point(product.inputs[i].spec.dtype, i == 1 ? channels : Dims{});
  }
  add_scale_and_zero_point(result, {});
  if (product.inputs.size() > 2) test.inputs.push_back({{DType::i32, product.shape(2)}});
  return test;
}

}  // namespace opjury::harness
