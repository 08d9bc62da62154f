#include "harness/operators/builtin/common.h"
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

std::vector<CountedFeature> activation_counted_features() {
  std::vector<CountedFeature> features{counted_attribute("alpha", "", {"relu", "sigmoid", "tanh"})};
  for (std::string_view mode : ops::kActivationNames)
    features.push_back(counted_enum("mode", mode));
  return features;
}

bool break_alpha(Choices&, Case& test) {
  test.attrs["alpha"] = 0.5;
  return !takes_alpha(test);
}

void resolve_alpha(ResolvedAttributes& resolved) {
  const Call call = resolved.test.call();
  resolved.values["alpha"] = naive::activation_alpha(checked(call));
}

}  // namespace

Operator activation_operator() {
  const AttributeSpec mode{.name = "mode",
                           .type = AttributeSpec::choice,
                           .presence = AttributeSpec::required,
                           .fields = {&OpjuryCall::mode},
                           .choices = {ops::kActivationNames.begin(), ops::kActivationNames.end()}};
  const AttributeSpec alpha{
      "alpha", AttributeSpec::real, AttributeSpec::optional, {}, {&OpjuryCall::alpha}};
  return {.signature = {.name = "activation", .dtypes = {kFloats}, .attributes = {mode, alpha}},
          .oracle = naive::kActivation,
          .drawing = {.small = draw_activation,
                      .weight = 2,
                      .breakers = {missing("mode"),
                                   bad_enum("mode", {"", "none", "relu6"}),
                                   {"only leaky_relu and elu take alpha", break_alpha}}},
          .editing = {first_input_extents, without_each_axis, first_input_if_any_axis},
          .features = {.counted = activation_counted_features()},
          .resolve = resolve_alpha,
          .may_run_in_place = true};
}

Operator abs_operator() {
  return {.signature = {"abs", {kEveryDType}},
          .oracle = naive::kAbs,
          .drawing = {draw_one_input},
          .editing = {first_input_extents, without_each_axis, first_input_if_any_axis},
          .may_run_in_place = true};
}

}  // namespace opjury::harness
