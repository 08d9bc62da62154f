#include "oracles/naive/naive.h"

namespace opjury::naive {
namespace {

Specs index_select_outputs(const Checker& check) {
  const int64_t given_axis = check.integer("axis");
  TensorSpec output{check.call.inputs[0].dtype, check.call.inputs[0].shape};
  const TensorSpec& index = check.call.inputs[1];
  check.require(index.dtype == DType::i64 || index.dtype == DType::i32, "the index is i64 or i32");
  check.require(!index.shape || index.shape->size() <= 1, "the index is 0-D or 1-D");
  if (!output.shape) return {output};

  const int64_t axis = check.axis(given_axis, output.shape->size());
  const Size length = index.shape ? count_elements(*index.shape) : Size();
  if (output.shape->empty()) {
    check.require(!differ(length, 1), "a scalar X takes exactly one index");
  } else {
    output.shape->at(axis) = length.dimension();
  }
  return {output};
}

Reference index_select(const Checker& check, Inputs inputs, const Specs& outputs) {
  const Values& x = inputs[0];
  const Dims& indices = inputs[1].integers;
  const Dims sizes = x.shape.empty() ? Dims{1} : x.shape;
  const int64_t axis = check.axis(check.integer("axis"), sizes.size());
  for (int64_t index : indices) {
    if (index < 0 || index >= sizes[axis]) {
      throw InvalidValues("an index is in [0, size)",
                          fmt::format("got {} for a size of {}", index, sizes[axis]));
    }
  }
  Values y(x.dtype, *outputs[0].shape);
  if (y.size() == 0) return reference_of(std::move(y));
  const int64_t inner = element_count(Dims(sizes.begin() + axis + 1, sizes.end()));
  for (int64_t next = 0, outer = 0; next < y.size(); ++outer) {
    for (int64_t chosen : indices) {
      for (int64_t i = 0; i < inner; ++i)
        y.copy_element(next++, x, (outer * sizes[axis] + chosen) * inner + i);
    }
  }
  return reference_of(std::move(y));
}

}  // namespace

const Oracle kIndexSelect{index_select_outputs, index_select};

}  // namespace opjury::naive
