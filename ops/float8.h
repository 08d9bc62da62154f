#pragma once

// The two 8-bit float types. They only store. Conversions round to nearest, ties to even.

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace opjury {

// Without an infinity, the top exponent holds numbers too, and what is too large becomes NaN.
template <int kFractionBits, bool kHasInfinity>
struct Float8 {
  uint8_t bits;

  Float8() = default;
  explicit Float8(double value) : bits(std::signbit(value) ? 0x80 : 0) {
    const double size = std::min(std::abs(value), 0x1p20);
    if (std::isnan(value)) {
      bits |= kNan;
    } else {
      const int exponent = std::max(std::ilogb(size), kLeastExponent);
      const int code = ((exponent - kLeastExponent) << kFractionBits) +
                       static_cast<int>(std::nearbyint(std::ldexp(size, kFractionBits - exponent)));
      bits |= std::min(code, kPastLargest);
    }
  }

  explicit operator double() const {
    const int code = bits & kNan;
    if (code >= kPastLargest + kHasInfinity) return NAN;
    const int binade = std::max((code >> kFractionBits) - 1, 0);
    const double size = code == kPastLargest ? HUGE_VAL
                                             : std::ldexp(code - (binade << kFractionBits),
                                                          binade + kLeastExponent - kFractionBits);
    return bits > kNan ? -size : size;
  }

 private:
  static constexpr int kLeastExponent = 2 - (1 << (6 - kFractionBits));
  static constexpr int kNan = 0x7F;
  static constexpr int kPastLargest = kHasInfinity ? 0x80 - (1 << kFractionBits) : kNan;
};

using Float8E4M3 = Float8<3, false>;
using Float8E5M2 = Float8<2, true>;

}  // namespace opjury
