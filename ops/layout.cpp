#include "ops/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>

namespace opjury {
namespace {

struct SteppedAxis {
  int64_t stride;
  int64_t steps;
  __int128_t inner_reach;  // the largest offset that the axes after this one can make
};

// Whether moves along `axes`, not all of them zero, can cancel `offset`.
bool can_cancel(std::span<const SteppedAxis> axes, __int128_t offset, bool moved) {
  if (axes.empty()) return moved && offset == 0;
  const SteppedAxis& axis = axes.front();
  // Collisions come in mirrored pairs, so the first move may be taken as positive.
  const __int128_t lowest =
      std::max<__int128_t>(moved ? -axis.steps : 0, (-axis.inner_reach - offset) / axis.stride);
  const __int128_t highest =
      std::min<__int128_t>(axis.steps, (axis.inner_reach - offset) / axis.stride);
  for (__int128_t move = lowest; move <= highest; ++move) {
    if (can_cancel(axes.subspan(1), offset + move * axis.stride, moved || move != 0)) return true;
  }
  return false;
}

Dims logical_order(int64_t rank) {
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

bool has_zero_size(const Dims& shape) { return std::ranges::find(shape, 0) != shape.end(); }

}  // namespace

std::optional<int64_t> checked_element_count(const Dims& shape) {
  if (has_zero_size(shape)) return 0;
  int64_t count = 1;
  for (int64_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count)) return std::nullopt;
  }
  return count;
}

std::optional<int64_t> checked_span(const Dims& shape, const Dims& strides) {
  if (has_zero_size(shape)) return 0;
  int64_t span = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach) ||
        __builtin_add_overflow(span, reach, &span)) {
      return std::nullopt;
    }
  }
  return span;
}

Dims row_major_strides(const Dims& shape) {
  return strides_in_order(shape, logical_order(std::ssize(shape)));
}

Dims strides_in_order(const Dims& shape, const Dims& order) {
  Dims strides(shape.size());
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = stride;
    // Only an empty tensor can overflow here, and its strides address nothing.
    if (__builtin_mul_overflow(stride, std::max<int64_t>(shape[*axis], 1), &stride)) {
      stride = std::numeric_limits<int64_t>::max();
    }
  }
  return strides;
}

Dims axis_order(const Dims& strides) {
  Dims order = logical_order(std::ssize(strides));
  std::ranges::sort(order, {}, [&](int64_t axis) { return std::pair(-strides[axis], axis); });
  return order;
}

Dims channels_last_order(int64_t rank, int64_t channel_axis) {
  Dims order = logical_order(rank);
  std::rotate(order.begin() + channel_axis, order.begin() + channel_axis + 1, order.end());
  return order;
}

bool same_layout(const Dims& shape, const Dims& strides, const Dims& other_strides) {
  if (has_zero_size(shape)) return true;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != other_strides[axis]) return false;
  }
  return true;
}

bool overlaps_itself(const Dims& shape, const Dims& strides) {
  if (has_zero_size(shape)) return false;
  std::vector<SteppedAxis> axes;
  for (int64_t axis : axis_order(strides)) {
    if (shape[axis] == 1) continue;
    if (strides[axis] == 0) return true;
    axes.push_back({strides[axis], shape[axis] - 1, 0});
  }
  __int128_t reach = 0;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    axis->inner_reach = reach;
    reach += static_cast<__int128_t>(axis->stride) * axis->steps;
  }
  return can_cancel(axes, 0, false);
}

std::string shape_text(const Dims& shape) {
  std::string text;
  for (int64_t size : shape) {
    if (!text.empty()) text += ',';
    text += size == kUnknown ? "?" : std::to_string(size);
  }
  return fmt::format("[{}]", text);
}

std::string list_text(const Dims& values) { return fmt::format("[{}]", fmt::join(values, ",")); }

}  // namespace opjury
