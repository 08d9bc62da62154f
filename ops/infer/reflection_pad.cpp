#include <algorithm>

#include "ops/infer/inference.h"
#include "ops/infer/spatial.h"

namespace opjury::ops {

SpatialProblem resolve_reflection_pad(const Call& call) {
  const AttributeReader attrs(call, {"pads"});
  const Dims& pads = attrs.list("pads");
  if (pads.size() % 2 != 0) {
    reject("a list has its length", "pads is {}, and needs two for each axis", list_text(pads));
  }
  const int64_t n = std::ssize(pads) / 2;
  SpatialProblem problem = split_spatial(only_input(call, kEveryDType), n);
  if (std::ranges::min(pads) < 0) reject("pads are non-negative", "got {}", list_text(pads));
  for (int64_t i = 0; i < n; ++i) {
    WindowAxis& axis = problem.axes[i];
    axis.pad_begin = pads[i];
    axis.pad_end = pads[n + i];
    if (axis.input != kUnknown && std::max(axis.pad_begin, axis.pad_end) >= axis.input) {
      reject("each pad is less than the size", "pads {} and {} on a size of {}", axis.pad_begin,
             axis.pad_end, axis.input);
    }
    const int64_t padding = add_sizes(axis.pad_begin, axis.pad_end, "the padded input");
    axis.output = add_sizes(axis.input, padding, "the padded input");
  }
  return problem;
}

Specs infer_reflection_pad(const Call& call) {
  const SpatialProblem problem = resolve_reflection_pad(call);
  return {spatial_output(call.inputs[0], problem, problem.channels)};
}

}  // namespace opjury::ops
