#include "harness/problem/scope.h"

#include <algorithm>

#include "harness/case/names.h"
#include "harness/operators/calls.h"
#include "ops/text.h"

namespace opjury::harness {

Dims dense_strides(const Dims& shape, Layout layout, int64_t channel_axis) {
  if (layout != Layout::channels_last || std::ssize(shape) < channel_axis + 2)
    return row_major_strides(shape);
  return strides_in_order(shape, channels_last_order(std::ssize(shape), channel_axis));
}

bool Scope::has_rank(const Case& test) const {
  if (ranks.empty() || test.inputs.empty()) return true;
  const std::optional<Dims>& shape = test.inputs[0].spec.shape;
  const std::optional<Spatial>& spatial = operator_of(test).spatial;
  const bool are_known = std::ranges::all_of(test.inputs, is_known, &Input::spec);
  return shape && ranks.contains(std::ssize(*shape)) &&
         !(spatial && are_known && spatial->axes(test).lacks_batch());
}

std::optional<Layout> Scope::layout_of(std::span<const TensorSpec> inputs,
                                       std::span<const TensorSpec> out) const {
  for (Layout layout : layouts) {
    const auto has_layout = [&](const TensorSpec& spec) {
      return layout == Layout::strided || !is_known(spec) ||
             strides_of(spec) == dense_strides(*spec.shape, layout);
    };
    if (std::ranges::all_of(inputs, has_layout) && std::ranges::all_of(out, has_layout))
      return layout;
  }
  return std::nullopt;
}

void Scope::widen(const Scope& other) {
  const auto join_limits = [](auto& mine, const auto& theirs) {
    if (!mine.empty()) mine.insert(theirs.begin(), theirs.end());
    if (theirs.empty()) mine.clear();
  };
  join_limits(ops, other.ops);
  join_limits(ranks, other.ranks);
  join_limits(layouts, other.layouts);
  dtypes = dtypes | other.dtypes;
  invalid_calls |= other.invalid_calls;
  shape_only_calls |= other.shape_only_calls;
  unknown_sizes |= other.unknown_sizes;
  out_buffers |= other.out_buffers;
}

Scope scope_named(const ScopeNames& names) {
  Scope scope{.ranks = {names.ranks.begin(), names.ranks.end()}};
  for (const std::string& op : names.ops) scope.ops.emplace(operator_named(lowercase(op)).name());
  if (!names.dtypes.empty()) scope.dtypes = {};
  for (const std::string& dtype : names.dtypes) scope.dtypes.insert(dtype_named(dtype));
  if (!names.layouts.empty()) scope.layouts.clear();
  for (const std::string& name : names.layouts) {
    scope.layouts.insert(static_cast<Layout>(position_of("layout", name, kLayoutNames)));
  }
  return scope;
}

ScopeNames names_in(const Scope& scope) {
  ScopeNames names{.ranks = {scope.ranks.begin(), scope.ranks.end()}};
  for (const Operator& op : operators()) {
    if (scope.has_op(op.name())) names.ops.emplace_back(op.name());
  }
  for (DType dtype : kAllDTypes) {
    if (scope.dtypes.contains(dtype)) names.dtypes.emplace_back(name_of(dtype));
  }
  for (Layout layout : scope.layouts)
    names.layouts.emplace_back(kLayoutNames.at(static_cast<size_t>(layout)));
  return names;
}

}  // namespace opjury::harness
