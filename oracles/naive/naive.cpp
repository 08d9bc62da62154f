#include "oracles/naive/naive.h"

#include <algorithm>

namespace opjury::naive {
namespace {

// Whether each axis steps past all that the smaller strides reach, as in any ordinary layout.
bool strides_are_nested(const Dims& shape, const Dims& strides) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.emplace_back(strides[axis], shape[axis]);
  }
  std::ranges::sort(axes);
  Wide reach = 0;
  for (const auto& [stride, size] : axes) {
    if (stride <= reach) return false;
    reach += Wide{stride} * (size - 1);
  }
  return true;
}

}  // namespace

void check_output_strides(const Dims& shape, const Dims& strides) {
  constexpr int64_t kMostListed = int64_t{1} << 27;
  if (element_count(shape) == 0 || strides_are_nested(shape, strides)) return;
  if (element_count(shape) > kMostListed || !checked_span(shape, strides)) {
    throw Unsupported("an interleaved output of over 2^27 elements cannot be checked for overlap");
  }
  Dims places;
  for_each_offset(shape, strides, [&](int64_t offset) { places.push_back(offset); });
  std::ranges::sort(places);
  if (std::ranges::adjacent_find(places) != places.end()) {
    throw InvalidCall("an output's strides do not overlap",
                      fmt::format("got {} for {}", list_text(strides), shape_text(shape)));
  }
}

}  // namespace opjury::naive
