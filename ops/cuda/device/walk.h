#pragma once

// Index arithmetic for the host and the device alike: nvcc lets kernels call constexpr functions.

#include <algorithm>
#include <array>
#include <cstdint>

namespace opjury::ops::cuda {

inline constexpr int kVectorBytes = 16;
inline constexpr int kWarp = 32;
inline constexpr int kBlockThreads = 256;

// Rounds up, and gives 0 for a negative count.
constexpr int64_t parts_of(int64_t count, int64_t part) {
  return count <= 0 ? 0 : (count - 1) / part + 1;
}

// Division of any non-negative int64_t by a multiplication, as in Granlund and Montgomery,
// "Division by invariant integers using multiplication" (1994). A GPU has no divider.
class Divisor {
 public:
  constexpr Divisor() = default;
  constexpr explicit Divisor(int64_t value) : value_(value) {
    while (uint64_t{1} << shift_ < static_cast<uint64_t>(value)) ++shift_;
    const __uint128_t excess = (uint64_t{1} << shift_) - value;
    magic_ = static_cast<uint64_t>((excess << 64) / value) + 1;
  }

  constexpr int64_t value() const { return value_; }

  // Gives the remainder, and leaves the quotient in `number`.
  constexpr int64_t take(int64_t& number) const {
    const auto whole = static_cast<uint64_t>(number);
    const auto high = static_cast<uint64_t>(static_cast<__uint128_t>(whole) * magic_ >> 64);
    number = static_cast<int64_t>((high + whole) >> shift_);
    return static_cast<int64_t>(whole) - number * value_;
  }

 private:
  int64_t value_ = 1;
  uint64_t magic_ = 1;
  int shift_ = 0;
};

// A position in each of up to three tensors, or the strides of one axis in each.
using Offsets = std::array<int64_t, 3>;

// Where a step of a walk is, and how many consecutive elements it covers.
struct Place {
  Offsets offsets{};
  int count = 1;
};

// The elements of strided tensors, as numbered steps that threads can take in any order.
template <int kAxes>
struct WalkOf {
  struct Axis {
    Divisor size;
    Offsets strides{};
  };

  constexpr Place at(int64_t step) const {
    Place place;
    for (int axis = 0; axis < rank; ++axis) {
      const int64_t index = axis + 1 < rank ? axes[axis].size.take(step) : step;
      if (axis == 0) place.count = static_cast<int>(std::min<int64_t>(width, row - index * width));
      for (int i = 0; i < 3; ++i) place.offsets[i] += index * axes[axis].strides[i];
    }
    return place;
  }

  int64_t steps = 0;
  // The innermost axis has `row` elements, and each step takes `width` of them.
  int64_t row = 1;
  int width = 1;
  int rank = 0;
  Axis axes[kAxes]{};  // innermost first
};

// Axes of size 1 are dropped, so a tensor with more than these has 2^33 elements.
inline constexpr int kMostAxes = 32;
using Walk = WalkOf<kMostAxes>;

}  // namespace opjury::ops::cuda
