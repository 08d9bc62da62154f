#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "ops/float16.h"
#include "ops/float8.h"

namespace opjury {

enum class DType : uint8_t {
  f64,
  f32,
  f16,
  bf16,
  i64,
  i32,
  i8,
  u8,
  c64,
  c128,
  i16,
  boolean,
  f8e4m3,
  f8e5m2
};

// Any byte may lie where a target stores a bool, and C++'s own may hold only 0 or 1.
enum class Boolean : uint8_t {};

// The facts about a float dtype, or a complex one's parts, that error bounds rest on.
struct FloatFormat {
  int precision;    // significand bits, the hidden one included
  double roundoff;  // the largest relative error of one rounding: 2^-precision
  double smallest;  // the least subnormal
  double smallest_normal;
  double largest;
};

struct DTypeInfo {
  enum Kind : uint8_t { real, complex, signed_integer, unsigned_integer, truth };

  DType dtype;
  std::string_view name;
  std::string_view full_name;
  Kind kind;
  uint8_t dlpack_code;
  DType part;                         // of a complex number; any other dtype is its own
  DType accumulator;                  // the least that a correct kernel rounds to between its steps
  std::optional<FloatFormat> format;  // of a real dtype
};

// A dtype is a row here, in the enum's order, and its storage in visit_dtype.
inline constexpr DTypeInfo kDTypeTable[] = {
    {DType::f64, "f64", "float64", DTypeInfo::real, 2, DType::f64, DType::f64,
     FloatFormat{53, 0x1p-53, 0x1p-1074, 0x1p-1022, 0x1.fffffffffffffp1023}},
    {DType::f32, "f32", "float32", DTypeInfo::real, 2, DType::f32, DType::f32,
     FloatFormat{24, 0x1p-24, 0x1p-149, 0x1p-126, 0x1.fffffep127}},
    {DType::f16, "f16", "float16", DTypeInfo::real, 2, DType::f16, DType::f32,
     FloatFormat{11, 0x1p-11, 0x1p-24, 0x1p-14, 0x1.ffcp15}},
    {DType::bf16, "bf16", "bfloat16", DTypeInfo::real, 4, DType::bf16, DType::f32,
     FloatFormat{8, 0x1p-8, 0x1p-133, 0x1p-126, 0x1.fep127}},
    {DType::i64, "i64", "int64", DTypeInfo::signed_integer, 0, DType::i64, DType::f32, {}},
    {DType::i32, "i32", "int32", DTypeInfo::signed_integer, 0, DType::i32, DType::f32, {}},
    {DType::i8, "i8", "int8", DTypeInfo::signed_integer, 0, DType::i8, DType::f32, {}},
    {DType::u8, "u8", "uint8", DTypeInfo::unsigned_integer, 1, DType::u8, DType::f32, {}},
    {DType::c64, "c64", "complex64", DTypeInfo::complex, 5, DType::f32, DType::f32, {}},
    {DType::c128, "c128", "complex128", DTypeInfo::complex, 5, DType::f64, DType::f64, {}},
    {DType::i16, "i16", "int16", DTypeInfo::signed_integer, 0, DType::i16, DType::f32, {}},
    {DType::boolean, "bool", "boolean", DTypeInfo::truth, 6, DType::boolean, DType::f32, {}},
    {DType::f8e4m3, "f8e4m3", "float8_e4m3fn", DTypeInfo::real, 10, DType::f8e4m3, DType::f32,
     FloatFormat{4, 0x1p-4, 0x1p-9, 0x1p-6, 448}},
    {DType::f8e5m2, "f8e5m2", "float8_e5m2", DTypeInfo::real, 12, DType::f8e5m2, DType::f32,
     FloatFormat{3, 0x1p-3, 0x1p-16, 0x1p-14, 57344}}};

constexpr const DTypeInfo& dtype_info(DType dtype) {
  return kDTypeTable[static_cast<size_t>(dtype)];
}

inline constexpr auto kAllDTypes = [] {
  std::array<DType, std::size(kDTypeTable)> dtypes{};
  for (size_t i = 0; i < dtypes.size(); ++i) dtypes[i] = kDTypeTable[i].dtype;
  return dtypes;
}();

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
    case DType::i16: return visitor(int16_t{});
    case DType::boolean: return visitor(Boolean{});
    case DType::f8e4m3: return visitor(Float8E4M3{});
    case DType::f8e5m2: return visitor(Float8E5M2{});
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

constexpr bool is_complex(DType dtype) { return dtype_info(dtype).kind == DTypeInfo::complex; }
constexpr bool is_integer(DType dtype) {
  return dtype_info(dtype).kind >= DTypeInfo::signed_integer;
}
constexpr bool is_real_float(DType dtype) { return dtype_info(dtype).kind == DTypeInfo::real; }

// The dtype of a complex number's parts; any other dtype is its own.
constexpr DType real_dtype(DType dtype) { return dtype_info(dtype).part; }

// Throws std::bad_optional_access for an integer dtype.
constexpr const FloatFormat& float_format(DType dtype) {
  return dtype_info(real_dtype(dtype)).format.value();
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
// Those of the kernels, and of saved seeds. A dtype that is added to the table stays out of it.
inline constexpr DTypeSet kEveryDType = kFloats | kIntegers | kComplex;

}  // namespace opjury
