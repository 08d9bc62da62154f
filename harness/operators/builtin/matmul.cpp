#include "harness/operators/builtin/common.h"
#include "oracles/composed/composition.h"

namespace opjury::harness {
namespace {

int64_t draw_side(Choices& choices) {
  if (choices.chance(2)) return 0;
  return choices.chance(50) ? choices.edge_size(choices.chance(15) ? 512 : 64)
                            : choices.between(1, 6);
}

void draw_matmul(Choices& choices, DType dtype, Case& test) {
  Dims sides{draw_side(choices), draw_side(choices), draw_side(choices)};
  if (choices.chance(10)) {
    for (int64_t& side : sides) side = std::min<int64_t>(side, 3);
    const uint64_t longest = choices.below(3);
    sides[longest] = draw_past_block(choices);
  }
  std::array<Dims, 2> shapes{Dims{sides[0], sides[1]}, Dims{sides[1], sides[2]}};
  const int64_t batch_axes = choices.pick({0, 1, 1, 1, 2, 2, 2, 3, 4});
  // One of the two may lack the outer axes, or all of them, as a layer's weights do.
  const uint64_t shorter = choices.chance(35) ? 0 : 1;
  const int64_t shorter_axes = choices.chance(45) ? choices.between(0, batch_axes) : batch_axes;
  for (int64_t axis = 0; axis < batch_axes; ++axis) {
    const int64_t usual =
        choices.chance(4) ? choices.edge_size(32) : choices.pick({1, 2, 2, 3, 3, 4});
    const int64_t size = choices.chance(1) ? 0 : usual;
    for (size_t input = 0; input < 2; ++input) {
      if (input != shorter || axis < shorter_axes)
        shapes[input].insert(shapes[input].begin(), choices.chance(22) ? 1 : size);
    }
  }
  for (const Dims& shape : shapes) add_input(test, dtype, shape);
}

// A few tokens through a projection, or the heads of an attention.
void draw_matmul_layer(Choices& choices, DType dtype, Case& test) {
  if (choices.chance(50)) {
    const int64_t width = choices.pick({256, 320, 384, 512, 768, 1024});
    add_input(test, dtype,
              {choices.pick({1, 1, 2}), choices.pick({1, 1, 4, 7, 16, 49, 77}), width});
    add_input(test, dtype, {width, choices.pick<int64_t>({64, 128, 1000, width, 3 * width})});
    return;
  }
  const int64_t heads = choices.pick({3, 4, 8, 12});
  const int64_t tokens = choices.pick({32, 49, 50, 64, 77, 128, 197});
  const int64_t depth = choices.pick({32, 40, 64, 80, 128});
  const bool gives_scores = choices.chance(50);
  add_input(test, dtype,
            {1, heads, choices.chance(30) ? 1 : tokens, gives_scores ? depth : tokens});
  add_input(test, dtype, {1, heads, test.shape(0)[3], gives_scores ? tokens : depth});
}

Site from_end(const Case& test, size_t input, int64_t back) {
  return Site::size(input, rank_of(test, input) - back);
}

// A missing axis counts as one of size 1.
int64_t size_from_end(const Case& test, size_t input, int64_t back) {
  return value_at(test, from_end(test, input, back)).value_or(1);
}

int64_t higher_rank(const Case& test) { return std::max(rank_of(test, 0), rank_of(test, 1)); }

std::vector<Extent> matmul_extents(const Case& test) {
  std::vector<Extent> extents;
  for (int64_t back = higher_rank(test); back > 2; --back) {
    const bool is_second_whole = size_from_end(test, 0, back) == 1 && rank_of(test, 1) >= back;
    const size_t whole = is_second_whole ? 1 : 0;
    add_extent(extents, test, kBatch,
               {from_end(test, whole, back), from_end(test, 1 - whole, back)});
  }
  add_extent(extents, test, {"M", 2, ExtentRole::count}, {from_end(test, 0, 2)});
  add_extent(extents, test, {"K", 1, ExtentRole::width},
             {from_end(test, 0, 1), from_end(test, 1, 2)});
  add_extent(extents, test, kPlainSize, {from_end(test, 1, 1)});
  return extents;
}

// Without one leading axis, in both or in one, and with nothing left to broadcast along one.
std::vector<Case> simpler_matmul_forms(const Case& test) {
  std::vector<Case> forms;
  for (int64_t back = higher_rank(test); back > 2; --back) {
    Case both = test;
    for (size_t input = 0; input < std::min<size_t>(test.inputs.size(), 2); ++input) {
      const int64_t axis = rank_of(test, input) - back;
      if (axis < 0) continue;
      drop_axis(both.inputs[input], axis);
      if (axis == 0) drop_axis(forms.emplace_back(test).inputs[input], 0);
      resize_axis(forms.emplace_back(test).inputs[input], axis,
                  size_from_end(test, 1 - input, back));
    }
    forms.push_back(std::move(both));
  }
  return forms;
}

bool is_broadcast(const Case& test, size_t input) {
  for (int64_t back = higher_rank(test); back > 2; --back) {
    if (size_from_end(test, input, back) == 1 && size_from_end(test, 1 - input, back) != 1)
      return true;
  }
  return false;
}

std::vector<Feature> matmul_features(const Case& test) {
  std::vector<Feature> features;
  if (is_broadcast(test, 0)) features.push_back({"broadcast A", "a broadcast A"});
  if (is_broadcast(test, 1)) features.push_back({"broadcast B", "a broadcast B"});
  if (rank_of(test, 0) != rank_of(test, 1)) features.push_back({"unequal ranks"});
  return features;
}

std::vector<CountedFeature> matmul_counted_features() {
  const auto tail = [](const char* name, size_t input, int64_t back) {
    return counted(name,
                   [=](const Case& test) { return has_tail(size_from_end(test, input, back)); });
  };
  return {tail("M tail", 0, 2),
          tail("K tail", 0, 1),
          tail("N tail", 1, 1),
          counted("broadcast A", [](const Case& test) { return is_broadcast(test, 0); }),
          counted("broadcast B", [](const Case& test) { return is_broadcast(test, 1); }),
          counted("unequal ranks",
                  [](const Case& test) { return rank_of(test, 0) != rank_of(test, 1); })};
}

bool break_broadcast(Choices& choices, Case& test) {
  const int64_t shared = std::min(rank_of(test, 0), rank_of(test, 1));
  if (shared < 3) return false;
  const int64_t back = choices.between(3, shared);
  // One is a multiple of the other, which some kernels would tile.
  const Dims sizes = choices.chance(50) ? Dims{2, 4} : Dims{3, 2};
  for (size_t input : {0, 1}) set_value(test, from_end(test, input, back), sizes[input]);
  return true;
}

std::vector<Breaker> matmul_breakers() {
  return {always("ranks are at least 2",
                 [](Choices& choices, Case& test) {
                   Dims& shape = test.shape(choices.below(2));
                   shape = choices.chance(80) ? Dims{test.shape(0).back()} : Dims{};
                 }),
          always("A and B share K",
                 [](Choices& choices, Case& test) { nudge(choices, test.shape(0).back(), 0); }),
          {"the leading axes broadcast", break_broadcast}};
}

size_t batched_factors(const Case& test) {
  if (rank_of(test, 1) == 2 || rank_of(test, 0) > rank_of(test, 1)) return 1;
  return rank_of(test, 0) == rank_of(test, 1) && test.shape(0)[0] == test.shape(1)[0] ? 2 : 0;
}

}  // namespace

Operator matmul_operator() {
  return {.signature = {"matmul", {kFloats}, {{"A"}, {"B", Operand::weights}}},
          .oracle = composed::oracle_of(composed::kMatmul),
          .drawing = {.small = draw_matmul,
                      .layer = draw_matmul_layer,
                      .weight = 4,
                      .breakers = matmul_breakers(),
                      .room = 6},
          .editing = {matmul_extents, simpler_matmul_forms, batched_factors},
          .features = {matmul_features, matmul_counted_features()},
          .products = SumOfProducts{[](const Case& test) { return test.shape(0).back(); }}};
}

}  // namespace opjury::harness
