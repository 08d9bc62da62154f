#include <algorithm>

#include "harness/operators/builtin/common.h"

namespace opjury::harness {
namespace {

int64_t draw_input_count(Choices& choices) {
  if (choices.chance(90)) return choices.pick({1, 2, 2, 2, 3, 3, 4, 5, 6});
  // Kernels pass a fixed number of pointers at a time.
  if (choices.chance(90)) return choices.edge_size();
  // Each power costs twice as much as the one before, and is half as likely.
  int64_t power = 7;
  while (power < 17 && choices.chance(50)) ++power;
  return (int64_t{1} << power) + 1;
}

Dims draw_joined_shape(Choices& choices, int64_t least_rank, int64_t inputs) {
  Dims shape = choices.shape(least_rank, inputs > 128 ? 2 : 4);
  const bool has_long_rows = inputs <= 65 && choices.chance(30);
  for (size_t axis = 0; inputs > 8 && axis + (has_long_rows ? 1 : 0) < shape.size(); ++axis)
    shape[axis] = std::min<int64_t>(shape[axis], inputs > 1024 && axis > 0 ? 1 : 2);
  return shape;
}

void draw_concat(Choices& choices, DType dtype, Case& test) {
  const int64_t inputs = draw_input_count(choices);
  Dims shape = draw_joined_shape(choices, 1, inputs);
  const int64_t axis = choices.between(0, std::ssize(shape) - 1);
  test.attrs["axis"] = choices.either_end(axis, std::ssize(shape));
  const bool are_alike = choices.chance(20);
  for (int64_t i = 0; i < inputs; ++i) {
    add_input(test, dtype, shape);
    if (are_alike || inputs > 2048) continue;
    shape[axis] = choices.chance(inputs > 8 ? 2 : 20) ? choices.edge_size() : choices.between(1, 5);
    if (choices.chance(8)) shape[axis] = 0;
  }
  std::swap(test.inputs.front(), test.inputs[choices.below(inputs)]);
}

void draw_stack(Choices& choices, DType dtype, Case& test) {
  const int64_t inputs = draw_input_count(choices);
  const Dims shape = draw_joined_shape(choices, 0, inputs);
  const int64_t rank = std::ssize(shape) + 1;
  test.attrs["axis"] = choices.either_end(choices.between(0, rank - 1), rank);
  for (int64_t i = 0; i < inputs; ++i) add_input(test, dtype, shape);
}

template <bool stacks>
std::vector<Extent> joined_extents(const Case& test) {
  constexpr size_t kMostSeparateInputs = 16;
  const int64_t joined = stacks ? -1 : axis_from_front(test, rank_of(test));
  std::vector<Extent> extents;
  for (int64_t axis = 0; axis < rank_of(test); ++axis) {
    std::vector<Site> sites;
    for (size_t input = 0; input < test.inputs.size(); ++input)
      sites.push_back(Site::size(input, axis));
    if (axis != joined) add_extent(extents, test, kPlainSize, sites);
    for (size_t i = 0; axis == joined && i < std::min(sites.size(), kMostSeparateInputs); ++i) {
      add_extent(extents, test, kPlainSize, {sites[i]});
    }
  }
  return extents;
}

template <bool stacks>
std::vector<Case> simpler_joined_forms(const Case& test) {
  const int64_t rank = rank_of(test) + (stacks ? 1 : 0);
  const int64_t joined = axis_from_front(test, rank);
  std::vector<Case> forms;
  for (int64_t axis = 0; axis < rank_of(test); ++axis) {
    Case& form = forms.emplace_back(test);
    for (Input& input : form.inputs) {
      if (axis < std::ssize(*input.spec.shape)) drop_axis(input, axis);
    }
    const int64_t in_output = stacks && axis >= joined ? axis + 1 : axis;
    if (auto* given = form.find<int64_t>("axis")) *given = axis_after_drop(*given, in_output, rank);
  }
  add_positive_axis(forms, test, rank);
  if (stacks || joined < 0 || joined >= rank) return forms;
  // Where one input is as good as another, they all get the simplest length.
  Case& shortened = forms.emplace_back(test);
  for (Input& input : shortened.inputs) {
    if (joined < std::ssize(*input.spec.shape)) resize_axis(input, joined, 1);
  }
  return forms;
}

std::vector<Feature> joined_features(const Case& test) {
  std::vector<Feature> features = negative_axis_feature(test);
  if (test.inputs.size() > 1)
    features.push_back({"several inputs", fmt::format("{} inputs or more", test.inputs.size())});
  return features;
}

template <bool stacks>
std::vector<CountedFeature> joined_counted_features() {
  const auto axis_is = [](int64_t from_end) {
    return [=](const CallFacts& facts) {
      const int64_t rank = rank_of(facts.test) + (stacks ? 1 : 0);
      return axis_from_front(facts.test, rank) == from_end * (rank - 1);
    };
  };
  return {counted_negative_axis(),
          {"first axis", axis_is(0)},
          {"last axis", axis_is(1)},
          {"one input",
           [](const CallFacts& facts) { return facts.test.inputs.size() == 1; },
           "inputs",
           {"later input strided"}},
          {"over 8 inputs", [](const CallFacts& facts) { return facts.test.inputs.size() > 8; },
           "inputs"}};
}

template <bool stacks>
bool break_equal_sizes(Choices& choices, Case& test) {
  if (test.inputs.size() < 2 || rank_of(test) == 0) return false;
  const int64_t axis = choices.between(0, rank_of(test) - 1);
  nudge(choices, test.shape(choices.below(test.inputs.size()))[axis], 0);
  return stacks || axis != axis_from_front(test, rank_of(test));
}

bool break_equal_ranks(Choices& choices, Case& test) {
  if (test.inputs.size() < 2) return false;
  test.shape(choices.between(1, std::ssize(test.inputs) - 1)).push_back(1);
  return true;
}

void break_concat_rank(Choices&, Case& test) {
  for (Input& input : test.inputs) input.spec.shape->clear();
  test.attrs["axis"] = int64_t{0};
}

// Two, or five so that the sum wraps round to a plausible size.
void break_joined_size(Choices& choices, Case& test) {
  Input input = test.inputs[0];
  std::ranges::fill(*input.spec.shape, 1);
  input.spec.shape->at(axis_from_front(test, rank_of(test))) = int64_t{1} << 62;
  test.inputs.assign(choices.pick({2, 5}), input);
  test.infer_only = true;
}

template <bool stacks>
size_t batched_joined_inputs(const Case& test) {
  return axis_from_front(test, rank_of(test) + (stacks ? 1 : 0)) > 0 ? test.inputs.size() : 0;
}

template <bool stacks>
Operator joining_operator() {
  return {.signature = {.name = stacks ? "stack" : "concat",
                        .dtypes = {kEveryDType},
                        .inputs = {{"X", Operand::data, Operand::one_or_more}},
                        .attributes = {axis_attribute()}},
          .oracle = stacks ? naive::kStack : naive::kConcat,
          .drawing = {.small = stacks ? draw_stack : draw_concat,
                      .weight = stacks ? 3 : 4,
                      .breakers = {missing("axis"),
                                   axis_out_of_range(stacks ? 1 : 0),
                                   {"ranks are equal", break_equal_ranks},
                                   {stacks ? "shapes are equal" : "sizes off the axis are equal",
                                    break_equal_sizes<stacks>}}},
          .editing = {joined_extents<stacks>, simpler_joined_forms<stacks>,
                      batched_joined_inputs<stacks>},
          .features = {joined_features, joined_counted_features<stacks>()},
          .family = "concat and stack"};
}

}  // namespace

Operator concat_operator() {
  Operator op = joining_operator<false>();
  append(op.drawing.breakers, {always("the rank is at least 1", break_concat_rank),
                               always("sizes are at most 2^63 - 1", break_joined_size)});
  return op;
}

Operator stack_operator() { return joining_operator<true>(); }

}  // namespace opjury::harness
