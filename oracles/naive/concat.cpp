#include <algorithm>

#include "oracles/naive/naive.h"

namespace opjury::naive {
namespace {

template <bool stacks>
Specs joined_outputs(const Checker& check) {
  const int64_t given_axis = check.integer("axis");
  const DType dtype = check.call.inputs[0].dtype;
  const auto ranked = std::ranges::find_if(
      check.call.inputs, [](const auto& input) { return input.shape.has_value(); });
  if (ranked == check.call.inputs.end()) return {{dtype}};
  const size_t rank = ranked->shape->size() + (stacks ? 1 : 0);
  check.require(rank > 0, "the rank is at least 1");
  const int64_t axis = check.axis(given_axis, rank);

  Dims shape(rank, kUnknown);
  Size length = 0;
  Size known_length = 0;
  for (size_t i = 0; i < check.call.inputs.size(); ++i) {
    Dims sizes = check.shape_of_rank(i, ranked->shape->size(), "ranks are equal");
    if (stacks) sizes.insert(sizes.begin() + axis, 1);
    length = length + Size::of(sizes[axis]);
    known_length = fitting(known_length + Size::of(sizes[axis]).or_else(0));
    for (size_t other = 0; other < rank; ++other) {
      if (other == axis || sizes[other] == kUnknown) continue;
      check.require(!differ(Size::of(shape[other]), sizes[other]),
                    stacks ? "shapes are equal" : "sizes off the axis are equal");
      shape[other] = sizes[other];
    }
  }
  shape[axis] = length.dimension();
  return {{dtype, shape}};
}

// For each position before the axis, every input gives its next run of elements.
Reference join_inputs(const Checker& check, Inputs inputs, const Specs& outputs) {
  Values y(outputs[0].dtype, *outputs[0].shape);
  if (y.size() == 0) return reference_of(std::move(y));
  const int64_t axis = check.axis(check.integer("axis"), y.shape.size());
  const int64_t rows = element_count(Dims(y.shape.begin(), y.shape.begin() + axis));
  int64_t next = 0;
  for (int64_t row = 0; row < rows; ++row) {
    for (const Values& input : inputs) {
      const int64_t run = input.size() / rows;
      for (int64_t i = 0; i < run; ++i) y.copy_element(next++, input, row * run + i);
    }
  }
  return reference_of(std::move(y));
}

}  // namespace

const Oracle kConcat{joined_outputs<false>, join_inputs};
const Oracle kStack{joined_outputs<true>, join_inputs};

}  // namespace opjury::naive
