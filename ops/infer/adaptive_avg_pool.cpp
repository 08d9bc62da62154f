#include "ops/infer/inference.h"
#include "ops/infer/spatial.h"

namespace opjury::ops {

SpatialProblem resolve_adaptive_avg_pool(const Call& call) {
  const AttributeReader attrs(call, {"output_size"});
  const Dims& sizes = attrs.list("output_size");
  SpatialProblem problem = split_spatial(only_input(call, kFloats), std::ssize(sizes));
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] < 1) reject("spatial sizes are at least 1", "output_size is {}", list_text(sizes));
    problem.axes[i].output = sizes[i];
  }
  return problem;
}

Specs infer_adaptive_avg_pool(const Call& call) {
  const SpatialProblem problem = resolve_adaptive_avg_pool(call);
  return {spatial_output(call.inputs[0], problem, problem.channels)};
}

}  // namespace opjury::ops
