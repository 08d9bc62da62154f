#include "harness/operators/builtin/spatial.h"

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

void break_pad_below_size(Choices& choices, Case& test) {
  const SpatialAxes axes = spatial_axes(test);
  const int64_t index = choices.between(0, 2 * axes.count - 1);
  test.find<Dims>("pads")->at(index) = test.shape(0)[axes.first + index % axes.count];
}

}  // namespace

Operator reflection_pad_operator() {
  return spatial_operator(
      {.name = "reflection_pad",
       .dtypes = {kEveryDType},
       .attributes = {pads_attribute(AttributeSpec::required)}},
      naive::kReflectionPad,
      {.small = draw_reflection_pad,
       .weight = 2,
       .breakers = {missing("pads"), wrong_length("pads"),
                    bad_entry("pads are non-negative", "pads", {-1}),
                    always("each pad is less than the size", break_pad_below_size)}});
}

}  // namespace opjury::harness
