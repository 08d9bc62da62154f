#pragma once

#include "ops/dtype.h"

namespace opjury {

// The facts about a float dtype, or a complex one's parts, that error bounds rest on.
struct FloatFormat {
  int precision;    // significand bits, the hidden one included
  double roundoff;  // the largest relative error of one rounding: 2^-precision
  double smallest;  // the least subnormal
  double smallest_normal;
  double largest;
};

constexpr FloatFormat float_format(DType dtype) {
  switch (real_dtype(dtype)) {
    case DType::f64: return {53, 0x1p-53, 0x1p-1074, 0x1p-1022, 0x1.fffffffffffffp1023};
    case DType::f16: return {11, 0x1p-11, 0x1p-24, 0x1p-14, 0x1.ffcp15};
    case DType::bf16: return {8, 0x1p-8, 0x1p-133, 0x1p-126, 0x1.fep127};
    default: return {24, 0x1p-24, 0x1p-149, 0x1p-126, 0x1.fffffep127};
  }
}

// The nearest value of a float dtype, or of a complex one's parts.
inline double round_to(DType dtype, double value) {
  switch (real_dtype(dtype)) {
    case DType::f32: return static_cast<float>(value);
    case DType::f16: return static_cast<double>(Half(value));
    case DType::bf16: return static_cast<double>(BFloat16(value));
    default: return value;
  }
}

}  // namespace opjury
