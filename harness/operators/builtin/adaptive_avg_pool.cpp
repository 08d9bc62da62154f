#include "harness/operators/builtin/spatial.h"

namespace opjury::harness {
namespace {

void draw_adaptive_avg_pool(Choices& choices, DType dtype, Case& test) {
  Dims sizes(draw_spatial_rank(choices));
  Dims output_size;
  const bool is_global = choices.chance(15);
  for (int64_t& size : sizes) {
    size = choices.chance(15) ? choices.edge_size() : choices.between(1, 9);
    // Cells overlap where the sizes do not divide, and repeat where the output is the larger.
    output_size.push_back(is_global ? 1
                                    : choices.between(1, choices.chance(25) ? 2 * size + 1 : size));
  }
  test.attrs["output_size"] = output_size;
  add_spatial_input(choices, dtype, draw_channels(choices), sizes, test);
}

std::vector<Extent> adaptive_extents(const Case& test) {
  std::vector<Extent> extents = plane_extents(test);
  for (int64_t i = 0; i < spatial_axes(test).count; ++i) {
    add_extent(extents, test, {"output_size", 1, ExtentRole::width},
               {Site::entry("output_size", i)});
  }
  return extents;
}

}  // namespace

Operator adaptive_avg_pool_operator() {
  Operator op = spatial_operator(
      {.name = "adaptive_avg_pool",
       .dtypes = {kFloats},
       .attributes = {by_axis("output_size", AttributeSpec::required, 1,
                              {&OpjuryCall::output_size})}},
      naive::kAdaptiveAvgPool,
      {.small = draw_adaptive_avg_pool,
       .weight = 2,
       .breakers = {missing("output_size"),
                    bad_entry("output spatial sizes are at least 1", "output_size", {0, 0, -1})}});
  op.editing.extents = adaptive_extents;
  op.family = "pools";
  return op;
}

}  // namespace opjury::harness
