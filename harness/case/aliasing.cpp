#include "harness/case/aliasing.h"

#include <algorithm>
#include <bit>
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

// The first element at each offset, in a table with open addressing. A node-based map, or sorting,
// takes longer than the whole rest of a case.
class FirstElements {
 public:
  explicit FirstElements(int64_t elements) : places_(std::bit_ceil<uint64_t>(2 * elements)) {}

  int64_t claim(int64_t offset, int64_t element) {
    for (uint64_t probe = offset * 0x9E3779B97F4A7C15U >> 32;; ++probe) {
      Place& place = places_[probe & (places_.size() - 1)];
      if (place.offset < 0) place = {offset, element};
      if (place.offset == offset) return place.element;
    }
  }

 private:
  struct Place {
    int64_t offset = -1;
    int64_t element = 0;
  };
  std::vector<Place> places_;
};

}  // namespace

std::optional<int64_t> share_aliased_values(Values& values, const TensorSpec& spec) {
  // A span too large to count is refused later, by the limit on tensor sizes.
  if (spec.strides.empty() || !checked_span(values.shape, spec.strides) ||
      !overlaps_itself(values.shape, spec.strides)) {
    return std::nullopt;
  }
  FirstElements first_elements(values.size());
  std::optional<int64_t> changed;
  int64_t element = 0;
  for_each_offset(values.shape, spec.strides, [&](int64_t offset) {
    const int64_t first = first_elements.claim(offset, element);
    if (!changed && !same_element(values, element, first)) changed = element;
    values.copy_element(element++, values, first);
  });
  return changed;
}

}  // namespace opjury::harness
