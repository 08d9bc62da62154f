#include "harness/operators/spatial.h"

namespace opjury::harness {
namespace {

void draw_reflection_pad(Choices& choices, DType dtype, Case& test) {
  Dims sizes(draw_spatial_rank(choices));
  for (int64_t& size : sizes)
    size = choices.chance(15) ? choices.edge_size() : choices.between(1, 6);
  Dims pads;
  for (size_t i = 0; i < 2 * sizes.size(); ++i) {
    const int64_t most = sizes[i % sizes.size()] - 1;
    pads.push_back(choices.chance(15) ? most : choices.between(0, most));
  }
  test.attrs["pads"] = pads;
  add_spatial_input(choices, dtype, draw_channels(choices), sizes, test);
}

bool break_pad_below_size(Choices& choices, Case& test) {
  const SpatialAxes axes = spatial_axes(test);
  const int64_t index = choices.between(0, 2 * axes.count - 1);
  test.find<Dims>("pads")->at(index) = test.shape(0)[axes.first + index % axes.count];
  return true;
}

}  // namespace

Profile reflection_pad_profile() {
  Profile profile{.name = "reflection_pad",
                  .dtypes = kEveryDType,
                  .weight = 2,
                  .draw = draw_reflection_pad,
                  .breakers = spatial_breakers(),
                  .traits = spatial_traits(),
                  .extents = plane_extents,
                  .simpler_forms = simpler_spatial_forms,
                  .is_unbatched = lacks_batch,
                  .features = spatial_features,
                  .batched_inputs = batched_spatial_input};
  profile.breakers.insert(profile.breakers.end(),
                          {missing("pads"),
                           wrong_length("pads", 2, 0),
                           bad_entry("pads are non-negative", "pads", 2, 0, {-1}),
                           {"each pad is less than the size", break_pad_below_size}});
  return profile;
}

}  // namespace opjury::harness
