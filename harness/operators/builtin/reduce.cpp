#include "harness/operators/builtin/common.h"

namespace opjury::harness {
namespace {

void draw_nonempty_input(Choices& choices, DType dtype, Case& test) {
  add_input(test, dtype, choices.shape(0, 4, false));
}

bool empty_one_axis(Choices& choices, Case& test) {
  if (rank_of(test) == 0) return false;
  test.shape(0)[choices.below(rank_of(test))] = 0;
  return true;
}

Operator extreme_operator(const char* name, const naive::Oracle& oracle) {
  return {
      .signature = {name, {kFloats | kIntegers}},
      .oracle = oracle,
      .drawing = {.small = draw_nonempty_input, .breakers = {{"X is not empty", empty_one_axis}}},
      .editing = {first_input_extents, without_each_axis},
      .features = {.impossible = {"empty input"}}};
}

}  // namespace

Operator reduce_max_operator() { return extreme_operator("reduce_max", naive::kReduceMax); }

Operator reduce_min_operator() { return extreme_operator("reduce_min", naive::kReduceMin); }

}  // namespace opjury::harness
