#include <algorithm>

#include "harness/operators/common.h"

namespace opjury::harness {
namespace {

void draw_var_mean(Choices& choices, DType dtype, Case& test) {
  draw_one_input(choices, dtype, test);
  const int64_t rank = std::max<int64_t>(rank_of(test), 1);
  Dims axes = choices.permutation(rank);
  axes.resize(choices.chance(25) ? 0 : choices.between(1, rank));
  for (int64_t& axis : axes) axis = choices.either_end(axis, rank);
  choices.write(test.attrs, "axes", axes, axes.empty());
  const auto correction =
      choices.pick<Attribute>({int64_t{1}, int64_t{1}, int64_t{1}, int64_t{0}, int64_t{0},
                               int64_t{2}, int64_t{-1}, int64_t{5}, 0.5, 1.5});
  choices.write(test.attrs, "correction", correction, correction == Attribute(int64_t{1}));
  choices.write_flag(test.attrs, "keepdims", choices.chance(40));
}

std::vector<Case> simpler_var_mean_forms(const Case& test) {
  std::vector<Case> forms = without_each_axis(test);
  const Dims* axes = test.find<Dims>("axes");
  if (axes == nullptr) return forms;
  const int64_t rank = rank_of(test);
  for (int64_t dropped = 0; dropped < rank; ++dropped) {
    Dims& left = *forms[dropped].find<Dims>("axes");
    std::erase_if(left, [&](int64_t axis) { return axis == dropped || axis == dropped - rank; });
    for (int64_t& axis : left) axis = axis_after_drop(axis, dropped, rank);
  }
  for (size_t entry = 0; entry < axes->size(); ++entry)
    drop_entry(forms.emplace_back(test), "axes", entry);
  for (int64_t& axis : *forms.emplace_back(test).find<Dims>("axes")) {
    axis += axis < 0 ? std::max<int64_t>(rank, 1) : 0;
  }
  return forms;
}

std::vector<std::string> var_mean_features(const Case& test) {
  const Dims* axes = test.find<Dims>("axes");
  if (axes != nullptr && !axes->empty() && std::ranges::min(*axes) < 0) return {"negative axis"};
  return {};
}

bool break_distinct_axes(Choices& choices, Case& test) {
  const int64_t rank = std::max<int64_t>(rank_of(test), 1);
  const int64_t axis = choices.between(0, rank - 1);
  test.attrs["axes"] = Dims{choices.either_end(axis, rank), choices.either_end(axis, rank)};
  return true;
}

}  // namespace

Profile var_mean_profile() {
  return {.name = "var_mean",
          .dtypes = kFloats | kComplex,
          .weight = 2,
          .outputs = 2,
          .defaults = {{"axes", Dims{}}, {"correction", int64_t{1}}, {"keepdims", false}},
          .draw = draw_var_mean,
          .breakers = {bad_flag("keepdims"),
                       {"no axis is repeated", break_distinct_axes},
                       {"the axis is in range",
                        [](Choices& choices, Case& test) {
                          test.attrs["axes"] = Dims{choices.axis_past(rank_of(test))};
                          return true;
                        }}},
          .traits = {attribute_trait("axes"), attribute_trait("correction"),
                     attribute_trait("keepdims")},
          .extents = first_input_extents,
          .simpler_forms = simpler_var_mean_forms,
          .features = var_mean_features};
}

}  // namespace opjury::harness
