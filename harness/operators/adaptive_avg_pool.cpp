#include "harness/operators/spatial.h"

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
    add_extent(extents, test, {"output_size", 1}, {Site::entry("output_size", i)});
  }
  return extents;
}

}  // namespace

Profile adaptive_avg_pool_profile() {
  Profile profile{.name = "adaptive_avg_pool",
                  .dtypes = kFloats,
                  .weight = 2,
                  .draw = draw_adaptive_avg_pool,
                  .breakers = spatial_breakers(),
                  .traits = spatial_traits(),
                  .extents = adaptive_extents,
                  .simpler_forms = simpler_spatial_forms,
                  .is_unbatched = lacks_batch,
                  .features = spatial_features,
                  .batched_inputs = batched_spatial_input};
  profile.breakers.push_back(missing("output_size"));
  profile.breakers.push_back(
      bad_entry("output spatial sizes are at least 1", "output_size", 1, 1, {0, 0, -1}));
  return profile;
}

}  // namespace opjury::harness
