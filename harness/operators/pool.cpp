#include "harness/operators/window.h"
#include "ops/enums.h"

namespace opjury::harness {
namespace {

template <auto draw_geometry>
void draw_pool(Choices& choices, DType dtype, Case& test) {
  const bool ceil_mode = choices.chance(40);
  const Window window = draw_geometry(choices, ceil_mode ? Sliding::ceil : Sliding::floor, test);
  test.attrs["kernel_shape"] = window.each(&naive::Axis::kernel);
  choices.write_flag(test.attrs, "ceil_mode", ceil_mode);
  add_spatial_input(choices, dtype, draw_channels(choices), window.each(&naive::Axis::input), test);
}

template <auto draw_geometry>
void draw_max_pool(Choices& choices, DType dtype, Case& test) {
  draw_pool<draw_geometry>(choices, dtype, test);
  choices.write_flag(test.attrs, "return_indices", choices.chance(35));
}

template <auto draw_geometry>
void draw_avg_pool(Choices& choices, DType dtype, Case& test) {
  draw_pool<draw_geometry>(choices, dtype, test);
  choices.write_flag(test.attrs, "count_include_pad", choices.chance(50));
  if (choices.chance(12)) test.attrs["divisor_override"] = choices.between(1, 12);
}

std::vector<Extent> pool_extents(const Case& test) {
  std::vector<Extent> extents = plane_extents(test);
  for (int64_t i = 0; i < spatial_axes(test).count; ++i) {
    add_extent(extents, test, kKernel, {Site::entry("kernel_shape", i)});
  }
  return extents;
}

template <naive::PoolGeometry (*geometry_of)(const Call&)>
Profile pool_profile(std::string_view name, DTypeSet dtypes, const char* own_flag) {
  Profile profile{.name = name,
                  .dtypes = dtypes,
                  .weight = 5,
                  .defaults = window_defaults(),
                  .enum_names = ops::kAutoPadNames,
                  .breakers = window_breakers(),
                  .traits = window_traits(),
                  .extents = pool_extents,
                  .simpler_forms = simpler_window_forms,
                  .is_unbatched = lacks_batch,
                  .geometry = [](const Call& call) -> naive::Geometry { return geometry_of(call); },
                  .features = spatial_features,
                  .batched_inputs = batched_spatial_input};
  profile.traits.insert(profile.traits.end(),
                        {attribute_trait("ceil_mode"), attribute_trait(own_flag)});
  profile.defaults.insert({{"ceil_mode", false}, {own_flag, false}});
  profile.breakers.insert(
      profile.breakers.end(),
      {missing("kernel_shape"), bad_flag("ceil_mode"), bad_flag(own_flag), window_too_long(),
       bad_entry("kernel sizes are at least 1", "kernel_shape", 1, 1, {0, 0, -1})});
  return profile;
}

}  // namespace

Profile max_pool_profile() {
  Profile profile =
      pool_profile<naive::max_pool_geometry>("max_pool", kFloats | kIntegers, "return_indices");
  profile.draw = draw_max_pool<draw_window>;
  profile.draw_layer = draw_max_pool<draw_layer_window>;
  return profile;
}

Profile avg_pool_profile() {
  Profile profile =
      pool_profile<naive::avg_pool_geometry>("avg_pool", kFloats, "count_include_pad");
  profile.draw = draw_avg_pool<draw_window>;
  profile.draw_layer = draw_avg_pool<draw_layer_window>;
  profile.defaults["divisor_override"] = int64_t{0};
  profile.traits.push_back(attribute_trait("divisor_override"));
  profile.breakers.push_back({"divisor_override is positive", [](Choices& choices, Case& test) {
                                test.attrs["divisor_override"] = choices.pick<int64_t>({0, 0, -1});
                                return true;
                              }});
  return profile;
}

}  // namespace opjury::harness
