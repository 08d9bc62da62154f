#include "harness/sources/generate/neighbours.h"

#include <algorithm>

#include "harness/case/fill_bits.h"
#include "harness/operators/calls.h"
#include "harness/sources/generate/layouts.h"
#include "harness/sources/generate/neighbour_steps.h"

namespace opjury::harness {
namespace {

// The naive oracle does some 5e8 multiplications a second, so these take 4 ms, 40 ms and 40 s.
constexpr double kUsualCost = 2e6;
constexpr double kLargeCost = 2e7;
constexpr double kHighestCost = 2e10;
// Full-size cases are drawn so rarely that they add this much to the mean cost.
constexpr double kFullSizeAllowance = 4e6;
constexpr double kLargestFullSizeShare = 0.15;

// The call alone, without its values or what was expected of it.
Case bare_call(const Case& test) {
  Case bare{.op = test.op, .attrs = test.attrs, .out = test.out, .source = test.source};
  for (const Input& input : test.inputs) bare.inputs.push_back({input.spec});
  return bare;
}

void choose_size(Choices& choices, Case& test) {
  constexpr uint64_t kResolution = 1 << 20;
  const double cost = judging_cost(test).value();
  const double share = std::min(kLargestFullSizeShare, kFullSizeAllowance / std::max(cost, 1.0));
  const bool is_full_size = static_cast<double>(choices.below(kResolution)) < share * kResolution;
  if (is_full_size && cost <= kHighestCost) return;
  const double budget = choices.chance(15) ? kLargeCost : kUsualCost;
  // Where the weights alone pass the budget, keeping every channel would leave a single window.
  Case cut = test;
  cut_cost(choices, budget, false, cut);
  if (judging_cost(cut) <= budget) {
    test = std::move(cut);
  } else if (judging_cost(cut) <= 10 * kLargeCost && choices.chance(25)) {
    cut_cost(choices, 2 * judging_cost(cut).value(), false, test);
  } else {
    cut_cost(choices, budget, true, test);
  }
}

void take_steps(Choices& choices, const Scope& scope, Case& test) {
  constexpr int kStepAttempts = 24;
  const double most = std::max(kUsualCost, 2.5 * judging_cost(test).value());
  int64_t steps = choices.pick({0, 1, 1, 1, 2, 2, 3});
  for (int attempt = 0; steps > 0 && attempt < kStepAttempts; ++attempt) {
    Case stepped = test;
    if (!take_step(choices, scope, stepped) || judging_cost(stepped) > most) continue;
    test = std::move(stepped);
    --steps;
  }
}

// The centre's output buffers for outputs of the new sizes, or none where they do not carry over.
std::vector<TensorSpec> carried_buffers(const Case& centre, std::vector<TensorSpec> outputs) {
  const std::vector<TensorSpec> before = outputs_of(centre.call());
  if (!centre.out || centre.out->size() != outputs.size() || before.size() != outputs.size())
    return {};
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Dims& shape = *outputs[i].shape;
    if (centre.out->at(i).size() != shape.size() || before[i].shape->size() != shape.size())
      return {};
    outputs[i].strides = restride(*before[i].shape, centre.out->at(i), shape);
    if (overlaps_itself(shape, outputs[i].strides)) return {};
  }
  return outputs;
}

void choose_layout(Choices& choices, const Scope& scope, const Case& centre, Case& test) {
  const std::vector<TensorSpec> outputs = outputs_of(test.call());
  const std::vector<TensorSpec> buffers =
      scope.out_buffers ? carried_buffers(centre, outputs) : std::vector<TensorSpec>{};
  if (choices.chance(50) && scope.layout_of(test.call().inputs, buffers)) {
    if (!buffers.empty()) test.out.emplace();
    for (const TensorSpec& buffer : buffers) test.out->push_back(buffer.strides);
    return;
  }
  for (Input& input : test.inputs) input.spec.strides.clear();
  draw_layouts(choices, scope, outputs, test);
}

}  // namespace

Neighbours::Neighbours(const std::vector<Case>& centres, const Scope& scope)
    : scope_(scope),
      executions_({.ops = {plainest_operator().name()},
                   .invalid_calls = false,
                   .shape_only_calls = false,
                   .unknown_sizes = false}) {
  for (const Case& given : centres) {
    Case centre = bare_call(given);
    if (std::ranges::all_of(centre.inputs, is_known, &Input::spec) && scope.has_op(centre.op) &&
        judging_cost(centre) && scope.has_rank(centre) && !dtypes_within(scope, centre).empty())
      centres_.push_back(std::move(centre));
  }
  if (centres_.empty()) {
    throw BadInput(
        "--around: none of the cases is a valid call with known sizes, of an operator that the "
        "targets and --op take");
  }
}

Case Neighbours::draw(Choices& choices) const {
  const Case& centre = centres_[choices.below(centres_.size())];
  Case test = centre;
  test.out.reset();
  if (!scope_.dtypes.contains(test.dtype()))
    set_call_dtype(test, choices.pick(dtypes_within(scope_, test)));
  choose_size(choices, test);
  if (!can_run(test)) cut_cost(choices, kLargeCost, true, test);
  take_steps(choices, scope_, test);
  // Such as a window of 2^40 taps, which no cut makes smaller.
  if (judging_cost(test) > 3 * kHighestCost || !can_run(test)) {
    test.infer_only = true;
    return test;
  }
  choose_layout(choices, scope_, centre, test);
  const Case model = executions_.draw(choices);
  test.fill = model.fill;
  test.execution = model.execution;
  test.execution.repeats = 1;
  return test;
}

Case Neighbours::at(uint64_t seed, uint64_t index) const {
  uint64_t drawn = 0;
  ChoicesBy choices([&](uint64_t bound) { return fill_bits(seed, index, drawn++) % bound; });
  return draw(choices);
}

}  // namespace opjury::harness
