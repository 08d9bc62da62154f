#include <algorithm>

#include "ops/infer/inference.h"
#include "ops/infer/problems.h"
#include "ops/infer/rules.h"

namespace opjury::ops {
namespace {

// Checks what concat and stack share, and gives the inputs' rank where any input knows it.
std::optional<int64_t> joined_rank(const Call& call) {
  AttributeReader(call, {"axis"}).integer("axis");
  check_input_count(call, 1, kAnyNumber);
  check_common_dtype(call, kEveryDType);
  std::optional<int64_t> rank;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const std::optional<Dims>& shape = call.inputs[i].shape;
    if (!shape) continue;
    if (rank && *rank != std::ssize(*shape)) {
      reject("ranks are equal", "input {} is {} after one of rank {}", i, shape_text(*shape),
             *rank);
    }
    rank = std::ssize(*shape);
  }
  return rank;
}

// The sizes that the inputs share, on every axis but `free_axis`.
Dims shared_sizes(const Call& call, int64_t rank, std::optional<int64_t> free_axis) {
  Dims shared(rank, kUnknown);
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const std::optional<Dims>& shape = call.inputs[i].shape;
    for (int64_t axis = 0; shape && axis < rank; ++axis) {
      if (axis == free_axis) continue;
      if (conflict(shared[axis], (*shape)[axis])) {
        reject(free_axis ? "sizes off the axis are equal" : "shapes are equal",
               "input {} is {} after {}", i, shape_text(*shape), shape_text(shared));
      }
      shared[axis] = either_known(shared[axis], (*shape)[axis]);
    }
  }
  return shared;
}

bool follows_order(const TensorSpec& input, const Dims& order) {
  const Dims strides = strides_of(input);
  int64_t previous = std::numeric_limits<int64_t>::max();
  for (int64_t axis : order) {
    if ((*input.shape)[axis] <= 1) continue;
    if (strides[axis] > previous || strides[axis] == 0) return false;
    previous = strides[axis];
  }
  return true;
}

// The order in memory that all the inputs have, unless it is row-major. It makes copies longest.
std::optional<Dims> shared_order(const Call& call) {
  if (!std::ranges::all_of(call.inputs, is_known)) return std::nullopt;
  const TensorSpec& largest = *std::ranges::max_element(
      call.inputs, {}, [](const TensorSpec& input) { return element_count(*input.shape); });
  const Dims order = axis_order(largest.strides);
  const auto follows = [&](const TensorSpec& input) { return follows_order(input, order); };
  if (std::ranges::is_sorted(order) || !std::ranges::all_of(call.inputs, follows)) {
    return std::nullopt;
  }
  return order;
}

}  // namespace

int64_t resolve_axis(const Call& call, int64_t output_rank) {
  return normalize_axis(AttributeReader(call).integer("axis"), output_rank);
}

Specs infer_concat(const Call& call) {
  const std::optional<int64_t> rank = joined_rank(call);
  const DType dtype = call.inputs[0].dtype;
  if (!rank) return {{dtype}};
  if (*rank == 0) reject("the rank is at least 1", "concat got scalars");
  const int64_t axis = resolve_axis(call, *rank);
  Dims shape = shared_sizes(call, *rank, axis);

  int64_t known_total = 0;
  bool is_complete = true;
  for (const TensorSpec& input : call.inputs) {
    const int64_t size = input.shape ? (*input.shape)[axis] : kUnknown;
    is_complete = is_complete && size != kUnknown;
    known_total = add_sizes(known_total, either_known(size, 0), "the joined axis");
  }
  shape[axis] = is_complete ? known_total : kUnknown;
  const std::optional<Dims> order = shared_order(call);
  return {{dtype, shape, order ? strides_in_order(shape, *order) : Dims{}}};
}

Specs infer_stack(const Call& call) {
  const std::optional<int64_t> rank = joined_rank(call);
  const DType dtype = call.inputs[0].dtype;
  if (!rank) return {{dtype}};
  const int64_t axis = resolve_axis(call, *rank + 1);
  Dims shape = shared_sizes(call, *rank, std::nullopt);
  shape.insert(shape.begin() + axis, std::ssize(call.inputs));

  std::optional<Dims> order = shared_order(call);
  if (!order) return {{dtype, shape}};
  for (int64_t& other : *order) other += other >= axis ? 1 : 0;
  order->insert(order->begin(), axis);
  return {{dtype, shape, strides_in_order(shape, *order)}};
}

}  // namespace opjury::ops
