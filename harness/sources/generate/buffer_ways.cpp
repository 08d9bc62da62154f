#include "harness/sources/generate/buffer_ways.h"

#include <algorithm>

#include "harness/operators/calls.h"
#include "harness/problem/buffers.h"
#include "harness/sources/generate/sizes.h"

namespace opjury::harness {
namespace {

constexpr size_t kMostInputsWithWays = 40;

void swap_last_two(Dims& list) { std::swap(list.back(), list.end()[-2]); }

}  // namespace

bool match_inputs(Choices& choices, const Scope& scope, Case& test) {
  constexpr double kMostWork = 2e5;
  const Signature& signature = operator_of(test).signature;
  if (test.inputs.size() < 2 || test.inputs.size() > kMostInputsWithWays) return false;
  Dims inputs = choices.permutation(std::ssize(test.inputs));
  inputs.resize(choices.chance(50) ? 2 : choices.between(2, std::ssize(inputs)));
  // The first gives the values, and only an index has to have values of its own.
  std::ranges::sort(inputs, {}, [&](int64_t input) {
    return std::pair(signature.input(input).role != Operand::index, input);
  });
  const TensorSpec whole = test.inputs[inputs.front()].spec;
  const bool transposes =
      scope.layouts.contains(Layout::strided) && whole.shape->size() > 1 && choices.chance(35);
  for (size_t i = 1; i < inputs.size(); ++i) {
    TensorSpec& view = test.inputs[inputs[i]].spec;
    if (view.dtype != whole.dtype) return false;
    view = whole;
    if (!transposes) continue;
    view.strides = row_major_strides(*whole.shape);
    swap_last_two(*view.shape);
    swap_last_two(view.strides);
  }
  test.execution.buffers.same = inputs;
  return element_count(*whole.shape) > 0 && scope.has_rank(test) && is_affordable(test, kMostWork);
}

void share_strides(const Case& dense, Case& test) {
  const Dims& inputs = test.execution.buffers.same;
  for (size_t i = 1; i < inputs.size(); ++i) {
    TensorSpec& view = test.inputs[inputs[i]].spec;
    view.strides = strides_of(test.inputs[inputs.front()].spec);
    if (!dense.inputs[inputs[i]].spec.strides.empty()) swap_last_two(view.strides);
    if (view.strides == row_major_strides(*view.shape)) view.strides.clear();
  }
}

void draw_declared_ways(Choices& choices, Case& test) {
  Buffers& buffers = test.execution.buffers;
  if (!buffers.same.empty()) return;
  buffers.in_place = choices.chance(20);
  if (choices.chance(12))
    buffers.reversed.resize(std::min(test.inputs.size(), kMostInputsWithWays));
  for (size_t i = 0; i < buffers.reversed.size(); ++i) {
    const int percent = choices.pick({0, 50, 50, 100});
    for (int64_t axis = 0; axis < std::ssize(test.shape(i)); ++axis) {
      if (choices.chance(percent)) buffers.reversed[i].push_back(axis);
    }
  }
  buffers = fitting_buffers(test);
}

}  // namespace opjury::harness
