#include "harness/sources/generate/history.h"

#include <algorithm>

#include "harness/operators/calls.h"
#include "harness/problem/fill.h"
#include "harness/sources/generate/layouts.h"
#include "harness/sources/generate/sizes.h"

namespace opjury::harness {

namespace {

using Change = void (*)(Choices& choices, const Scope& scope, Case& test);

void keep_shapes(Choices&, const Scope&, Case&) {}

// Takes one attribute from another call of the operator, which may also be to leave it out.
void borrow_attribute(Choices& choices, const Scope&, Case& test) {
  Case other{test.op};
  operator_of(test).drawing.small(choices, test.dtype(), other);
  Attributes either = other.attrs;
  either.insert(test.attrs.begin(), test.attrs.end());
  if (either.empty()) return;
  const std::string name = std::next(either.begin(), choices.below(either.size()))->first;
  test.attrs.erase(name);
  if (other.attrs.contains(name)) test.attrs[name] = other.attrs.at(name);
}

// Swaps the halves of a list, such as the pads at both ends, which often keeps every shape.
void swap_halves(Choices& choices, const Scope&, Case& test) {
  std::vector<Dims*> lists;
  for (auto& [name, value] : test.attrs) {
    if (Dims* list = std::get_if<Dims>(&value); list != nullptr && list->size() > 1)
      lists.push_back(list);
  }
  if (lists.empty()) return;
  Dims& list = *choices.pick(lists);
  std::rotate(list.begin(), list.begin() + std::ssize(list) / 2, list.end());
}

void nudge_attribute(Choices& choices, const Scope&, Case& test) {
  if (test.attrs.empty()) return;
  Attribute& value = std::next(test.attrs.begin(), choices.below(test.attrs.size()))->second;
  if (auto* flag = std::get_if<bool>(&value)) *flag = !*flag;
  if (auto* real = std::get_if<double>(&value)) *real /= 2;
  int64_t* number = std::get_if<int64_t>(&value);
  if (Dims* list = std::get_if<Dims>(&value); list != nullptr && !list->empty())
    number = &list->at(choices.below(list->size()));
  if (number != nullptr && *number < INT32_MAX) *number += choices.pick({-1, 1});
}

void change_extent(Choices& choices, const Scope&, Case& test) {
  const std::vector<Extent> extents = extents_of(test);
  if (extents.empty()) return;
  const Extent& extent = extents[choices.below(extents.size())];
  const int64_t value =
      choices.pick<int64_t>({0, extent.value - 1, extent.value + 1, 2 * extent.value + 1});
  if (value >= 0 && extent.value > 0) try_extent(test, extent, value, outputs_if_valid);
}

void empty_first_extent(Choices&, const Scope&, Case& test) {
  const std::vector<Extent> extents = extents_of(test);
  if (!extents.empty()) try_extent(test, extents.front(), 0, outputs_if_valid);
}

void change_layouts(Choices& choices, const Scope& scope, Case& test) {
  test.out.reset();
  for (Input& input : test.inputs) input.spec.strides.clear();
  draw_layouts(choices, scope, *outputs_if_valid(test), test);
}

void change_dtype(Choices& choices, const Scope& scope, Case& test) {
  const DType dtype = choices.pick({DType::f32, DType::f64, DType::f16, DType::bf16, DType::i32});
  if (scope.dtypes.contains(dtype)) set_call_dtype(test, dtype);
}

// With or without an optional input, or with another number of them.
void change_inputs(Choices& choices, const Scope&, Case& test) {
  if (choices.chance(50) && test.inputs.size() > 1) return test.inputs.pop_back();
  test.inputs.push_back(operator_of(test).editing.further_input(test));
}

// A size that grows from 1 brings the stride that it had there, which may have been anything.
bool has_sound_strides(const Case& test) {
  constexpr int64_t kMostSpan = 1 << 22;
  std::vector<TensorSpec> buffers = *outputs_if_valid(test);
  if (test.out && test.out->size() != buffers.size()) return false;
  for (size_t i = 0; test.out && i < buffers.size(); ++i) {
    buffers[i].strides = test.out->at(i);
    if (overlaps_itself(*buffers[i].shape, buffers[i].strides)) return false;
  }
  for (const Input& input : test.inputs) buffers.push_back(input.spec);
  return std::ranges::all_of(buffers, [](const TensorSpec& spec) {
    return checked_span(*spec.shape, strides_of(spec)).value_or(INT64_MAX) <= kMostSpan;
  });
}

constexpr Change kChanges[] = {
    keep_shapes,     keep_shapes,     borrow_attribute,   borrow_attribute, borrow_attribute,
    nudge_attribute, nudge_attribute, nudge_attribute,    swap_halves,      swap_halves,
    change_extent,   change_extent,   empty_first_extent, change_layouts,   change_layouts,
    change_dtype,    change_inputs};

}  // namespace

void draw_history(Choices& choices, const Scope& scope, Case& test) {
  constexpr int kHistoryAttempts = 6;
  constexpr double kMostWork = 2e5;
  for (int attempt = 0; attempt < kHistoryAttempts; ++attempt) {
    Case earlier = test;
    const Change change = choices.pick(kChanges);
    change(choices, scope, earlier);
    if (!operator_of(earlier).editing.settle(earlier)) continue;
    const bool is_same = earlier.attrs == test.attrs && earlier.call().inputs == test.call().inputs;
    if ((is_same && change != keep_shapes) || !is_affordable(earlier, kMostWork) ||
        !scope.has_rank(earlier))
      continue;
    if (change != change_layouts) refit_out(test, earlier);
    if (!has_sound_strides(earlier)) continue;
    // A cache of plans is fooled by any data, but one of results only by the same.
    if (is_same || choices.chance(70))
      earlier.fill.seed += kFillPatterns + choices.below(kFillPatterns);
    test.history.push_back(std::move(earlier));
    return;
  }
}

}  // namespace opjury::harness
