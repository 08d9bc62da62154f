#include "harness/operators/common.h"
#include "ops/enums.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

bool takes_alpha(const Case& test) {
  const std::string mode = lowercase(*test.find<std::string>("mode"));
  return mode == "leaky_relu" || mode == "elu";
}

void draw_activation(Choices& choices, DType dtype, Case& test) {
  draw_one_input(choices, dtype, test);
  test.attrs["mode"] = choices.spelling(choices.pick(ops::kActivationNames));
  if (!takes_alpha(test) || !choices.chance(65)) return;
  // Past 1 and below 0, max(x, alpha x) is no longer leaky_relu.
  test.attrs["alpha"] = choices.pick<Attribute>(
      {0.1, 0.25, 0.01, 1.6732632423543772, -0.5, int64_t{0}, int64_t{1}, int64_t{2}});
}

std::vector<Trait> activation_traits() {
  std::vector<Trait> traits{attribute_trait("alpha", "", {"relu", "sigmoid", "tanh"})};
  for (std::string_view mode : ops::kActivationNames) traits.push_back(enum_trait("mode", mode));
  return traits;
}

bool break_alpha(Choices&, Case& test) {
  test.attrs["alpha"] = 0.5;
  return !takes_alpha(test);
}

}  // namespace

Profile activation_profile() {
  return {.name = "activation",
          .dtypes = kFloats,
          .weight = 2,
          .defaults = {{"alpha", 0.0}},
          .enum_names = ops::kActivationNames,
          .draw = draw_activation,
          .breakers = {missing("mode"),
                       bad_enum("mode", {"", "none", "relu6"}),
                       {"only leaky_relu and elu take alpha", break_alpha}},
          .traits = activation_traits(),
          .extents = first_input_extents,
          .simpler_forms = without_each_axis,
          .batched_inputs = first_input_if_any_axis};
}

Profile abs_profile() {
  return {.name = "abs",
          .dtypes = kEveryDType,
          .draw = draw_one_input,
          .extents = first_input_extents,
          .simpler_forms = without_each_axis,
          .batched_inputs = first_input_if_any_axis};
}

}  // namespace opjury::harness
