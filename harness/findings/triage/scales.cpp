#include "harness/findings/triage/scales.h"

#include <algorithm>

#include "harness/operators/calls.h"
#include "harness/problem/limits.h"

namespace opjury::harness {

std::map<std::string, Extent> scales_of(const Case& test) {
  if (!std::ranges::all_of(test.inputs, is_known, &Input::spec) || !outputs_if_valid(test))
    return {};
  std::map<std::string, Extent> scales;
  const auto keep_largest = [&](std::string_view name, const Extent& extent) {
    Extent& kept = scales.try_emplace(std::string(name), extent).first->second;
    if (extent.value > kept.value) kept = extent;
  };
  std::set<std::string> in_roles;
  for (const Extent& extent : extents_of(test)) {
    keep_largest(extent.role.name, extent);
    for (const Site& site : extent.sites) in_roles.insert(site.attribute);
  }
  // A check's other numbers follow from its sizes.
  if (operator_of(test).check) return scales;
  for (const auto& [name, value] : test.attrs) {
    const AttributeSpec& spec = *attribute_spec(test, name);
    if (in_roles.contains(name) || (spec.type != AttributeSpec::integer && spec.per_axis == 0))
      continue;
    const Dims* list = std::get_if<Dims>(&value);
    for (int64_t i = 0; i < (list != nullptr ? std::ssize(*list) : 1); ++i) {
      const Site site = Site::entry(name, i);
      if (const int64_t entry = value_at(test, site).value(); entry > 0)
        keep_largest(name, {kPlainSize, entry, {site}});
    }
  }
  return scales;
}

int64_t largest_derived_size(const Case& test) {
  int64_t largest = 0;
  for (const TensorSpec& output : outputs_if_valid(test).value_or(std::vector<TensorSpec>())) {
    for (int64_t size : output.shape.value_or(Dims{})) {
      const auto has_it = [&](const Input& input) {
        return std::ranges::count(input.spec.shape.value_or(Dims{}), size) > 0;
      };
      if (std::ranges::none_of(test.inputs, has_it)) largest = std::max(largest, size);
    }
  }
  return largest;
}

Case as_needed(Case test, std::span<const std::string> needs) {
  if (std::ranges::count(needs, kPlacement) > 0) return test;
  test.execution.guard = Guard::end;
  test.execution.offset = 0;
  return test;
}

bool is_quick(const Case& test) try {
  check_limits(test, {.elements = 1 << 20, .work = 1 << 22});
  return true;
} catch (const BadInput&) {
  return false;
}

std::optional<Case> with_scale(const Case& test, const std::string& name, int64_t value) {
  const std::map<std::string, Extent> scales = scales_of(test);
  Case changed = test;
  changed.expect.reset();
  if (value < 1 || !scales.contains(name) ||
      !try_extent(changed, scales.at(name), value, outputs_if_valid))
    return std::nullopt;
  // A check moves a size to the nearest that it allows.
  if (operator_of(test).check && scales_of(changed).at(name).value != value) return std::nullopt;
  refit_out(test, changed);
  return is_quick(changed) ? std::optional(changed) : std::nullopt;
}

}  // namespace opjury::harness
