#include "harness/sources/generate/neighbour_steps.h"

#include <algorithm>
#include <bit>

#include "harness/operators/calls.h"
#include "harness/problem/limits.h"

namespace opjury::harness {
namespace {

// Filling or judging an element takes about as long as this many multiplications.
constexpr double kElementCost = 8;
// Past this, no step is small.
constexpr int64_t kLargestStepped = int64_t{1} << 40;

// The spatial axis that this extent lies along, if a window slides over it.
std::optional<int64_t> window_axis(const Case& test, const Extent& extent) {
  const Operator& op = operator_of(test);
  if (!op.window || extent.role.kind != ExtentRole::length) return std::nullopt;
  return extent.sites[0].index - op.spatial->axes(test).first;
}

int64_t stride_along(const Case& test, int64_t axis) {
  return geometry_of(test.call()).axes.at(axis).stride;
}

bool move_extent(Case& test, const Extent& extent, int64_t value) {
  Case changed = test;
  if (value < 1 || value == extent.value || !set_extent(changed, extent, value)) return false;
  // A stated output follows its input.
  const std::optional<int64_t> axis = window_axis(test, extent);
  if (Dims* output = axis ? changed.find<Dims>(operator_of(test).window->stated_sizes) : nullptr) {
    int64_t& size = output->at(*axis);
    int64_t growth = 0;
    if (__builtin_mul_overflow(value - extent.value, stride_along(test, *axis), &growth) ||
        __builtin_add_overflow(size, growth, &size))
      return false;
  }
  if (!judging_cost(changed)) return false;
  test = std::move(changed);
  return true;
}

// A normalisation may have a scale for each element of a row, which is thus its channels.
bool normalises(const Operator& op) {
  return !op.products &&
         std::ranges::count(op.signature.inputs, Operand::scale, &Operand::role) > 0;
}

// What kernels choose their paths by. Without spatial axes, axis 1 stands for the channels.
bool is_characteristic(const Case& test, const Extent& extent) {
  const ExtentRole::Kind kind = extent.role.kind;
  if (kind != ExtentRole::length) return kind != ExtentRole::batch && kind != ExtentRole::count;
  if (normalises(operator_of(test))) return true;
  return !operator_of(test).spatial && test.shape(0).size() > 1 && extent.sites[0].index == 1;
}

// About half of it, less a multiple of the stride and of as large a power of two as there is room
// for.
int64_t halved(const Case& test, const Extent& extent) {
  const std::optional<int64_t> axis = window_axis(test, extent);
  const int64_t stride =
      axis && !operator_of(test).window->is_transposed ? stride_along(test, *axis) : 1;
  const auto room = static_cast<uint64_t>(extent.value / 2 / stride);
  return extent.value - stride * static_cast<int64_t>(std::bit_floor(room));
}

bool halve_one(Choices& choices, bool cuts_channels, Case& test) {
  std::vector<Extent> extents = extents_of(test);
  std::erase_if(extents, [&](const Extent& extent) {
    return extent.role.kind == ExtentRole::window ||
           is_characteristic(test, extent) != cuts_channels;
  });
  // Mostly the longest goes first, and a batch before sizes of its length. Otherwise any does, so
  // that some neighbours keep a whole row, or a whole batch.
  const auto length = [](const Extent& extent) {
    return static_cast<double>(extent.value) * (extent.role.kind == ExtentRole::batch ? 8 : 1);
  };
  std::ranges::stable_sort(extents, std::greater(), length);
  if (extents.size() > 1 && choices.chance(35))
    std::swap(extents[0], extents[choices.below(extents.size())]);
  return std::ranges::any_of(extents, [&](const Extent& extent) {
    return move_extent(test, extent, halved(test, extent));
  });
}

bool step_extent(Choices& choices, Case& test) {
  const std::vector<Extent> extents = extents_of(test);
  if (extents.empty()) return false;
  const Extent extent = choices.pick(extents);
  const int64_t value = extent.value;
  if (value > kLargestStepped) return false;
  const int64_t next_vector = value / 16 * 16 + 16;
  return move_extent(test, extent,
                     choices.pick({value + 1, value + 1, value + 1, value - 1, value - 1, value - 1,
                                   value + 2, value - 2, value + 3, value * 2, value / 2,
                                   value < 8 ? value + 4 : next_vector}));
}

// Whether the call has its optional input, or else a flag.
bool step_option(Choices& choices, Case& test) {
  const Operator& op = operator_of(test);
  const std::vector<Operand>& operands = op.signature.inputs;
  const bool has_all = test.inputs.size() == op.signature.most_inputs();
  if (operands.back().count == Operand::optional) {
    has_all ? test.inputs.pop_back() : test.inputs.push_back(op.editing.further_input(test));
    return true;
  }
  // A gradient has it before dY.
  if (has_all && operands.back().role == Operand::gradient &&
      operands.end()[-2].count == Operand::optional) {
    test.inputs.erase(test.inputs.end() - 2);
    return true;
  }
  std::vector<std::string> flags;
  for (const AttributeSpec& spec : op.signature.attributes) {
    if (spec.type == AttributeSpec::flag) flags.push_back(spec.name);
  }
  if (flags.empty()) return false;
  const std::string flag = choices.pick(flags);
  if (test.attrs.erase(flag) == 0) test.attrs[flag] = true;
  return true;
}

bool step_dtype(Choices& choices, const Scope& scope, Case& test) {
  const DType dtype = choices.pick(dtypes_within(scope, test));
  if (dtype == test.dtype()) return false;
  set_call_dtype(test, dtype);
  return true;
}

}  // namespace

std::optional<double> judging_cost(const Case& test) {
  std::optional<std::vector<TensorSpec>> tensors = outputs_if_valid(test);
  if (!tensors) return std::nullopt;
  double cost = oracle_work(test.call(), *tensors);
  for (const Input& input : test.inputs) tensors->push_back(input.spec);
  for (const TensorSpec& spec : *tensors)
    cost += kElementCost * static_cast<double>(element_count(*spec.shape));
  return cost;
}

bool can_run(const Case& test) { return is_within(test, {}); }

void cut_cost(Choices& choices, double budget, bool may_cut_channels, Case& test) {
  // Where channels may go, they make room for a few windows to stay.
  while (judging_cost(test) > budget) {
    const bool channels_first = may_cut_channels && choices.chance(30);
    if (halve_one(choices, channels_first, test)) continue;
    if (!may_cut_channels || !halve_one(choices, !channels_first, test)) return;
  }
}

bool take_step(Choices& choices, const Scope& scope, Case& test) {
  Case stepped = test;
  const Editing& editing = operator_of(test).editing;
  const int64_t roll = choices.between(0, 99);
  const bool suits = roll < 45   ? step_extent(choices, stepped)
                     : roll < 78 ? editing.step_attribute(choices, stepped)
                     : roll < 86 ? editing.regroup(choices, stepped)
                     : roll < 93 ? step_option(choices, stepped)
                                 : step_dtype(choices, scope, stepped);
  if (!suits || !editing.settle(stepped) || !judging_cost(stepped)) return false;
  test = std::move(stepped);
  return true;
}

std::vector<DType> dtypes_within(const Scope& scope, const Case& test) {
  std::vector<DType> dtypes;
  for (DType dtype : kAllDTypes) {
    if (scope.dtypes.contains(dtype) && operator_of(test).takes(dtype)) dtypes.push_back(dtype);
  }
  return dtypes;
}

}  // namespace opjury::harness
