#include "harness/problem/buffers.h"

#include <algorithm>

#include "harness/operators/calls.h"

namespace opjury::harness {
namespace {

// For each axis of `view`, the axis of `whole` that it walks along.
std::optional<Dims> viewed_axes(const TensorSpec& view, const TensorSpec& whole) {
  if (view.dtype != whole.dtype || view.shape->size() != whole.shape->size()) return std::nullopt;
  const Dims view_strides = strides_of(view);
  const Dims whole_strides = strides_of(whole);
  Dims left = axis_order(Dims(whole_strides.size(), 0));
  Dims axes;
  for (size_t axis = 0; axis < view_strides.size(); ++axis) {
    const int64_t size = view.shape->at(axis);
    const auto same = std::ranges::find_if(left, [&](int64_t other) {
      return whole.shape->at(other) == size &&
             (size == 1 || whole_strides[other] == view_strides[axis]);
    });
    if (same == left.end()) return std::nullopt;
    axes.push_back(*same);
    left.erase(same);
  }
  return axes;
}

Dims taken_at(const Dims& list, Dims positions) {
  for (int64_t& position : positions) position = list[position];
  return positions;
}

Values gathered(const Values& values, const Dims& shape, const Dims& steps, int64_t start) {
  Values result(values.dtype, shape);
  int64_t next = 0;
  for_each_offset(shape, steps,
                  [&](int64_t offset) { result.copy_element(next++, values, start + offset); });
  return result;
}

bool can_share(const Input& view, const Input& whole) {
  if (!is_view_of(view.spec, whole.spec) || checked_element_count(*view.spec.shape) == 0)
    return false;
  if (!view.data || !whole.data) return !view.data;
  const Values shared = viewed_values(view.spec, whole.spec, *whole.data);
  return shared.integers == view.data->integers &&
         std::ranges::equal(shared.reals, view.data->reals, [](double one, double other) {
           return one == other || (std::isnan(one) && std::isnan(other));
         });
}

Dims fitting_same_buffer(const Case& test) {
  Dims fitting;
  for (int64_t input : test.execution.buffers.same) {
    if (input < std::ssize(test.inputs) && std::ranges::count(fitting, input) == 0 &&
        (fitting.empty() || can_share(test.inputs[input], test.inputs[fitting.front()])))
      fitting.push_back(input);
  }
  return fitting.size() > 1 ? fitting : Dims{};
}

bool has_distinct_places(const TensorSpec& spec) {
  return checked_element_count(*spec.shape) > 0 && !overlaps_itself(*spec.shape, strides_of(spec));
}

bool can_run_in_place(const Case& test) {
  if (!operator_of(test).may_run_in_place || test.out) return false;
  const auto outputs = outputs_if_valid(test);
  return outputs && outputs->front().dtype == test.inputs[0].spec.dtype &&
         outputs->front().shape == test.shape(0) && has_distinct_places(test.inputs[0].spec);
}

std::vector<Dims> fitting_reversed(const Case& test) {
  std::vector<Dims> reversed = test.execution.buffers.reversed;
  reversed.resize(std::min(reversed.size(), test.inputs.size()));
  for (size_t i = 0; i < reversed.size(); ++i) {
    const Dims& shape = test.shape(i);
    Dims axes;
    for (int64_t axis : reversed[i]) {
      if (axis < std::ssize(shape) && shape[axis] > 1 && std::ranges::count(axes, axis) == 0)
        axes.push_back(axis);
    }
    reversed[i] = !axes.empty() && has_distinct_places(test.inputs[i].spec) ? axes : Dims{};
  }
  while (!reversed.empty() && reversed.back().empty()) reversed.pop_back();
  return reversed;
}

// Makes an input the same view of the edited `whole` that it was of the one before.
void carry_view(const Dims& axes, const Input& whole, Input& view) {
  if (axes.size() != whole.spec.shape->size() || can_share(view, whole)) return;
  view.spec = {whole.spec.dtype, taken_at(*whole.spec.shape, axes),
               taken_at(strides_of(whole.spec), axes)};
  view.data.reset();
  if (whole.data) view.data = viewed_values(view.spec, whole.spec, *whole.data);
}

}  // namespace

Buffers fitting_buffers(const Case& test) {
  const Buffers& asked = test.execution.buffers;
  const auto is_made = [](const Input& input) { return is_known(input.visible_spec()); };
  if (asked == Buffers{} || test.infer_only || test.execution.spread > 1 ||
      operator_of(test).check || !std::ranges::all_of(test.inputs, is_made))
    return {};
  if (Dims same = fitting_same_buffer(test); !same.empty()) return {.same = std::move(same)};
  if (asked.in_place && can_run_in_place(test)) return {.in_place = true};
  return {.reversed = fitting_reversed(test)};
}

void check_buffers(const Case& test) {
  Buffers asked = test.execution.buffers;
  while (!asked.reversed.empty() && asked.reversed.back().empty()) asked.reversed.pop_back();
  const Buffers fitting = fitting_buffers(test);
  if (fitting == asked) return;
  if (std::ranges::count(std::array{!asked.same.empty(), asked.in_place, !asked.reversed.empty()},
                         true) > 1)
    throw BadInput("a case has at most one of same_buffer, in_place and reversed_axes");
  if (!asked.same.empty()) {
    throw BadInput(
        "same_buffer must name two or more inputs of a call that runs. They are not empty, and "
        "have the first one's dtype, values, sizes and strides, in any order of axes");
  }
  if (asked.in_place) {
    throw BadInput(
        "in_place needs a valid call without `out`, of an operator that can run in place. Its "
        "input is not empty, does not overlap itself, and has the output's dtype");
  }
  throw BadInput(
      "reversed_axes must list, for each input of a call that runs, distinct axes that are longer "
      "than 1. Such an input is not empty, and does not overlap itself");
}

bool is_view_of(const TensorSpec& view, const TensorSpec& whole) {
  return viewed_axes(view, whole).has_value();
}

Values viewed_values(const TensorSpec& view, const TensorSpec& whole, const Values& values) {
  const Dims steps = taken_at(row_major_strides(*whole.shape), viewed_axes(view, whole).value());
  return gathered(values, *view.shape, steps, 0);
}

Values flipped(const Values& values, const Dims& axes) {
  Dims steps = row_major_strides(values.shape);
  int64_t start = 0;
  for (int64_t axis : axes) {
    start += (values.shape[axis] - 1) * steps[axis];
    steps[axis] = -steps[axis];
  }
  return gathered(values, values.shape, steps, start);
}

void carry_buffers(const Case& before, Case& after) {
  Buffers& buffers = after.execution.buffers;
  if (buffers == fitting_buffers(before) && before.inputs.size() == after.inputs.size()) {
    for (size_t i = 1; i < buffers.same.size(); ++i) {
      const int64_t whole = buffers.same.front();
      const int64_t view = buffers.same[i];
      carry_view(viewed_axes(before.inputs[view].spec, before.inputs[whole].spec).value(),
                 after.inputs[whole], after.inputs[view]);
    }
    for (size_t i = 0; i < buffers.reversed.size(); ++i) {
      const Dims& shape = before.shape(i);
      const int64_t edited = std::ranges::mismatch(shape, after.shape(i)).in1 - shape.begin();
      const int64_t added = std::ssize(after.shape(i)) - std::ssize(shape);
      for (int64_t& axis : buffers.reversed[i])
        axis = axis < edited ? axis : std::max<int64_t>(axis + added, 0);
    }
  }
  buffers = fitting_buffers(after);
}

void erase_inputs(Case& test, int64_t first, int64_t count) {
  test.inputs.erase(test.inputs.begin() + first, test.inputs.begin() + first + count);
  Buffers& buffers = test.execution.buffers;
  std::erase_if(buffers.same,
                [&](int64_t input) { return input >= first && input < first + count; });
  for (int64_t& input : buffers.same) input -= input > first ? count : 0;
  const auto place = [&](int64_t input) {
    return buffers.reversed.begin() + std::min(input, std::ssize(buffers.reversed));
  };
  buffers.reversed.erase(place(first), place(first + count));
}

}  // namespace opjury::harness
