#pragma once

// Shapes and strides. Strides count elements and are never negative.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace opjury {

using Dims = std::vector<int64_t>;

// A size that shape inference does not know.
inline constexpr int64_t kUnknown = -1;

// Of a known shape: 0 where any size is 0, whatever the others, and nothing past 2^63 - 1.
std::optional<int64_t> checked_element_count(const Dims& shape);

// For shapes whose count is known to fit.
inline int64_t element_count(const Dims& shape) { return checked_element_count(shape).value(); }

// How many elements lie from the first to the last, gaps included; nothing past 2^63 - 1.
std::optional<int64_t> checked_span(const Dims& shape, const Dims& strides);

Dims row_major_strides(const Dims& shape);

// Gapless strides with the axes in `order`, outermost first.
Dims strides_in_order(const Dims& shape, const Dims& order);

// The axes from the largest stride to the smallest. Equal strides keep their logical order.
Dims axis_order(const Dims& strides);

// The order of [N, C, spatial...] or [C, spatial...] with the channel innermost.
Dims channels_last_order(int64_t rank, int64_t channel_axis);

// Whether two sets of strides put every element in the same place.
bool same_layout(const Dims& shape, const Dims& strides, const Dims& other_strides);

// Whether two elements share a place. Exact: interleaved axes need not overlap.
bool overlaps_itself(const Dims& shape, const Dims& strides);

// "[2,?,3]"
std::string shape_text(const Dims& shape);

// "[2,-1,3]"
std::string list_text(const Dims& values);

// Calls `visit(offset)` for each element, in logical row-major order.
template <class Visit>
void for_each_offset(const Dims& shape, const Dims& strides, Visit&& visit) {
  const int64_t count = element_count(shape);
  if (count == 0) return;
  // The last axes make one row, as far as they step evenly.
  int64_t outer_axes = std::ssize(shape);
  int64_t row = 1;
  int64_t step = 0;
  for (; outer_axes > 0; row *= shape[--outer_axes]) {
    if (shape[outer_axes - 1] == 1) continue;
    if (row == 1) step = strides[outer_axes - 1];
    if (strides[outer_axes - 1] - step != (row - 1) * step) break;
  }
  Dims index(outer_axes);
  int64_t base = 0;
  for (int64_t done = 0; done < count; done += row) {
    for (int64_t i = 0; i < row; ++i) visit(base + i * step);
    for (int64_t axis = outer_axes - 1; axis >= 0; --axis) {
      if (++index[axis] < shape[axis]) {
        base += strides[axis];
        break;
      }
      base -= (shape[axis] - 1) * strides[axis];
      index[axis] = 0;
    }
  }
}

}  // namespace opjury
