#include "ops/infer/inference.h"
#include "ops/infer/rules.h"

namespace opjury::ops {

Specs infer_index_select(const Call& call) {
  const int64_t given_axis = AttributeReader(call, {"axis"}).integer("axis");
  check_input_count(call, 2, 2);
  const TensorSpec& x = call.inputs[0];
  const TensorSpec& index = call.inputs[1];
  if (index.dtype != DType::i64 && index.dtype != DType::i32) {
    reject("the index is i64 or i32", "got {}", spec_text(index));
  }
  const bool is_single = index.shape && index.shape->empty();
  const int64_t length = is_single ? 1 : shape_of_rank(index, 1, "the index is 0-D or 1-D")[0];
  if (!x.shape) return {{x.dtype}};

  Dims shape = *x.shape;
  const int64_t axis = normalize_axis(given_axis, std::ssize(shape));
  if (!shape.empty()) {
    shape[axis] = length;
  } else if (conflict(length, 1)) {
    reject("a scalar X takes exactly one index", "got {}", length);
  }
  return {elementwise_like({x.dtype, shape, x.strides}, x.dtype)};
}

}  // namespace opjury::ops
