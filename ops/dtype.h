#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "ops/float16.h"

namespace opjury {

enum class DType : uint8_t { f64, f32, f16, bf16, i64, i32, i8, u8, c64, c128 };

inline constexpr std::array kAllDTypes = {DType::f64, DType::f32, DType::f16, DType::bf16,
                                          DType::i64, DType::i32, DType::i8,  DType::u8,
                                          DType::c64, DType::c128};

// Calls `visitor(T{})` with the C++ type that stores `dtype`.
template <class Visitor>
constexpr decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    // NOLINTNEXTLINE(bugprone-branch-clone): the branches differ in type
    case DType::f64: return visitor(double{});
    case DType::f32: return visitor(float{});
    case DType::f16: return visitor(Half{});
    case DType::bf16: return visitor(BFloat16{});
    // NOLINTNEXTLINE(bugprone-branch-clone)
    case DType::i64: return visitor(int64_t{});
    case DType::i32: return visitor(int32_t{});
    case DType::i8: return visitor(int8_t{});
    case DType::u8: return visitor(uint8_t{});
    case DType::c64: return visitor(std::complex<float>{});
    case DType::c128: break;
  }
  return visitor(std::complex<double>{});
}

template <class T>
constexpr DType dtype_of() {
  for (DType dtype : kAllDTypes) {
    if (visit_dtype(dtype, [](auto value) { return std::is_same_v<decltype(value), T>; })) {
      return dtype;
    }
  }
  __builtin_unreachable();  // not a constant expression, so other types do not compile
}

template <class T>
inline constexpr DType kDTypeOf = dtype_of<std::remove_const_t<T>>();

constexpr int64_t size_of(DType dtype) {
  return visit_dtype(dtype, [](auto value) { return static_cast<int64_t>(sizeof value); });
}

constexpr bool is_complex(DType dtype) { return dtype == DType::c64 || dtype == DType::c128; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::i64 && dtype <= DType::u8; }
constexpr bool is_real_float(DType dtype) { return !is_complex(dtype) && !is_integer(dtype); }

// The dtype of a complex number's parts; any other dtype is its own.
constexpr DType real_dtype(DType dtype) {
  if (dtype == DType::c64) return DType::f32;
  return dtype == DType::c128 ? DType::f64 : dtype;
}

std::string_view name_of(DType dtype);

// Takes `f32` or `float32`, in any letter case.
std::optional<DType> parse_dtype(std::string_view name);

class DTypeSet {
 public:
  constexpr DTypeSet() = default;
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (DType dtype : dtypes) insert(dtype);
  }
  constexpr void insert(DType dtype) { bits_ |= 1U << static_cast<unsigned>(dtype); }
  constexpr bool contains(DType dtype) const {
    return (bits_ >> static_cast<unsigned>(dtype) & 1U) != 0;
  }
  constexpr DTypeSet operator|(DTypeSet other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  uint32_t bits_ = 0;
};

inline constexpr DTypeSet kWideFloats = {DType::f64, DType::f32};
inline constexpr DTypeSet kFloats = kWideFloats | DTypeSet{DType::f16, DType::bf16};
inline constexpr DTypeSet kIntegers = {DType::i64, DType::i32, DType::i8, DType::u8};
inline constexpr DTypeSet kComplex = {DType::c64, DType::c128};
inline constexpr DTypeSet kEveryDType = kFloats | kIntegers | kComplex;

}  // namespace opjury
