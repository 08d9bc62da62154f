#pragma once

// The two 16-bit float types. They only store: convert to float to compute.
// Conversions round to nearest, ties to even.

#include <bit>
#include <cstdint>

namespace opjury {
namespace detail {

// Rounding to odd keeps the fact that bits were lost, so that a second rounding to 16 bits gives
// what a single one would.
inline float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const auto widened = static_cast<double>(nearest);
  if (widened == value || __builtin_isnan(value)) return nearest;
  const bool rounded_away = value > 0 ? widened > value : widened < value;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - (rounded_away ? 1U : 0U)) | 1U);
}

}  // namespace detail

// IEEE 754 binary16.
struct Half {
  uint16_t bits;

  Half() = default;
  explicit Half(double value) : Half(detail::round_to_odd(value)) {}
  explicit Half(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7FFFFFFFU;
    uint32_t rounded = 0;
    if (magnitude >= 0x47800000U) {  // 65536 and up
      rounded = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
    } else if (magnitude < 0x38800000U) {  // subnormal: the last bit of 0.5F is worth 2^-24
      rounded = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
    } else {
      rounded = (magnitude - (112U << 23) + 0xFFFU + (magnitude >> 13 & 1U)) >> 13;
    }
    bits = static_cast<uint16_t>((word >> 16 & 0x8000U) | rounded);
  }

  explicit operator float() const {
    const uint32_t magnitude = bits & 0x7FFFU;
    uint32_t word = (magnitude << 13) + (magnitude >= 0x7C00U ? 224U << 23 : 112U << 23);
    if (magnitude < 0x400U)
      word = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return std::bit_cast<float>((bits & 0x8000U) << 16 | word);
  }
  explicit operator double() const { return static_cast<float>(*this); }
};

// The upper half of a float.
struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  explicit BFloat16(double value) : BFloat16(detail::round_to_odd(value)) {}
  explicit BFloat16(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const bool is_nan = (word & 0x7FFFFFFFU) > 0x7F800000U;
    bits = static_cast<uint16_t>(is_nan ? 0x7FC0U : (word + 0x7FFFU + (word >> 16 & 1U)) >> 16);
  }

  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
  explicit operator double() const { return static_cast<float>(*this); }
};

}  // namespace opjury
