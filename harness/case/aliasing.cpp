#include "harness/case/aliasing.h"

#include <algorithm>
#include <cmath>

namespace opjury::harness {
namespace {

bool same_element(const Values& values, int64_t a, int64_t b) {
  if (is_integer(values.dtype)) return values.integers[a] == values.integers[b];
  const auto part = [&](int64_t element) {
    return values.reals.begin() + element * values.parts();
  };
  return std::equal(part(a), part(a + 1), part(b),
                    [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

}  // namespace

std::optional<int64_t> share_aliased_values(Values& values, const TensorSpec& spec) {
  // A span too large to count is refused later, by the limit on tensor sizes.
  if (spec.strides.empty() || !checked_span(values.shape, spec.strides) ||
      !overlaps_itself(values.shape, spec.strides)) {
    return std::nullopt;
  }
  std::vector<std::pair<int64_t, int64_t>> places;  // offset, then element
  places.reserve(values.size());
  for_each_offset(values.shape, spec.strides,
                  [&](int64_t offset) { places.emplace_back(offset, places.size()); });
  std::ranges::sort(places);
  std::optional<int64_t> changed;
  for (size_t i = 1; i < places.size(); ++i) {
    const auto [offset, element] = places[i];
    if (offset != places[i - 1].first) continue;
    if (!same_element(values, element, places[i - 1].second)) {
      changed = std::min(changed.value_or(element), element);
    }
    values.copy_element(element, values, places[i - 1].second);
  }
  return changed;
}

}  // namespace opjury::harness
