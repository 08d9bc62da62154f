#include "harness/operators/builtin/common.h"

namespace opjury::harness {
namespace {

int64_t draw_matrix_size(Choices& choices) {
  if (choices.chance(2)) return 0;
  return choices.chance(55) ? choices.edge_size(choices.chance(15) ? 512 : 64)
                            : choices.between(1, 6);
}

void draw_gemm(Choices& choices, DType dtype, Case& test) {
  const Dims sizes{draw_matrix_size(choices), draw_matrix_size(choices), draw_matrix_size(choices)};
  add_input(test, dtype, {sizes[0], sizes[1]});
  add_input(test, dtype, {sizes[1], sizes[2]});
}

void draw_dot(Choices& choices, DType dtype, Case& test) {
  const int64_t length = choices.chance(10) ? choices.edge_size(4096) : draw_matrix_size(choices);
  add_input(test, dtype, {length});
  add_input(test, dtype, {length});
}

std::vector<Extent> gemm_extents(const Case& test) {
  std::vector<Extent> extents;
  add_extent(extents, test, {"M", 2, ExtentRole::count}, {Site::size(0, 0)});
  add_extent(extents, test, {"K", 1, ExtentRole::width}, {Site::size(0, 1), Site::size(1, 0)});
  add_extent(extents, test, kPlainSize, {Site::size(1, 1)});
  return extents;
}

std::vector<Extent> dot_extents(const Case& test) {
  std::vector<Extent> extents;
  add_extent(extents, test, kPlainSize, {Site::size(0, 0), Site::size(1, 0)});
  return extents;
}

bool break_inner_size(Choices& choices, Case& test) {
  nudge(choices, test.shape(1)[0], 0);
  return true;
}

CountedFeature counted_tail(const char* name, size_t input, size_t axis) {
  return {name, [=](const CallFacts& facts) { return has_tail(facts.test.shape(input)[axis]); }};
}

int64_t inner_size(const Case& test) { return test.shape(1)[0]; }

}  // namespace

Operator gemm_operator() {
  return {.signature = {"gemm", {kFloats}, {{"A"}, {"B", Operand::weights}}},
          .oracle = naive::kGemm,
          .drawing = {.small = draw_gemm,
                      .weight = 3,
                      .breakers = {wrong_rank("A and B are 2-D", 2),
                                   {"A and B share K", break_inner_size}}},
          .editing = {.extents = gemm_extents, .batched_inputs = first_input_if_any_axis},
          .features = {.counted = {counted_tail("M tail", 0, 0), counted_tail("K tail", 1, 0),
                                   counted_tail("N tail", 1, 1)},
                       .impossible = {"channels-last input"}},
          .products = SumOfProducts{inner_size}};
}

Operator dot_operator() {
  return {.signature = {"dot", {kFloats | kComplex}, {{"A"}, {"B"}}},
          .oracle = naive::kDot,
          .drawing = {.small = draw_dot,
                      .breakers = {wrong_rank("both inputs are 1-D", 2),
                                   {"lengths are equal", break_inner_size}}},
          .editing = {.extents = dot_extents,
                      .batched_inputs = [](const Case& test) { return test.inputs.size(); }},
          .features = {.impossible = {"channels-last input", "permuted input", "empty input",
                                      "odd size-1 strides"}},
          .products = SumOfProducts{inner_size}};
}

}  // namespace opjury::harness
