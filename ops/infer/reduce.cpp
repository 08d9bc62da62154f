#include <algorithm>

#include "ops/infer/inference.h"
#include "ops/infer/problems.h"
#include "ops/infer/rules.h"

namespace opjury::ops {

Specs infer_reduce_extreme(const Call& call) {
  const AttributeReader no_attributes(call, {});
  const TensorSpec& x = only_input(call, kFloats | kIntegers);
  if (x.shape && std::ranges::count(*x.shape, 0) > 0) {
    reject("X is not empty", "got {}", spec_text(x));
  }
  return {{x.dtype, Dims{}}};
}

VarMeanProblem resolve_var_mean(const Call& call) {
  const AttributeReader attrs(call, {"axes", "correction", "keepdims"});
  const TensorSpec& x = only_input(call, kFloats | kComplex);
  const Dims given = attrs.has("axes") ? attrs.list("axes") : Dims{};
  const int64_t rank = x.shape ? std::ssize(*x.shape) : 0;

  Dims axes = given;
  if (x.shape) {
    for (int64_t& axis : axes) axis = normalize_axis(axis, rank);
  }
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) {
    reject("no axis is repeated", "axes are {} on {}", list_text(given), spec_text(x));
  }
  std::vector<bool> reduced(rank);
  for (int64_t axis = 0; axis < rank; ++axis) {
    reduced[axis] = axes.empty() || std::ranges::binary_search(axes, axis);
  }
  return {reduced, attrs.real("correction", 1), attrs.flag("keepdims")};
}

Specs infer_var_mean(const Call& call) {
  const VarMeanProblem problem = resolve_var_mean(call);
  const TensorSpec& x = call.inputs[0];
  const AttributeReader attrs(call);
  const bool reduces_all = !attrs.has("axes") || attrs.list("axes").empty();
  std::optional<Dims> shape;
  if (x.shape || (reduces_all && !problem.keepdims)) shape.emplace();
  for (size_t axis = 0; axis < problem.reduced.size(); ++axis) {
    if (!problem.reduced[axis]) {
      shape->push_back((*x.shape)[axis]);
    } else if (problem.keepdims) {
      shape->push_back(1);
    }
  }
  return {{real_dtype(x.dtype), shape}, {x.dtype, shape}};
}

}  // namespace opjury::ops
