#pragma once

// The kernels' element types, and how they load, store and widen them.

#ifdef __CUDACC__
#include "ops/cuda/device/hardware.cuh"
#else
#include "ops/cuda/emulation/hardware.h"
#endif

#include <cmath>
#include <limits>
#include <type_traits>

#include "ops/cuda/device/walk.h"
#include "ops/dtype.h"

#define OPJURY_INLINE __device__ __forceinline__

namespace opjury::ops::cuda {

template <class Real>
struct Complex {
  Real re;
  Real im;
};
using Complex128 = Complex<double>;

constexpr Complex128 operator+(Complex128 a, Complex128 b) { return {a.re + b.re, a.im + b.im}; }
constexpr Complex128 operator-(Complex128 a, Complex128 b) { return {a.re - b.re, a.im - b.im}; }
constexpr Complex128 operator*(Complex128 a, double b) { return {a.re * b, a.im * b}; }
constexpr Complex128 operator/(Complex128 a, double b) { return {a.re / b, a.im / b}; }
constexpr Complex128 operator*(Complex128 a, Complex128 b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

constexpr double real_part(double value) { return value; }
constexpr double real_part(Complex128 value) { return value.re; }
constexpr double conjugate(double value) { return value; }
constexpr Complex128 conjugate(Complex128 value) { return {value.re, -value.im}; }
constexpr double squared_modulus(double value) { return value * value; }
constexpr double squared_modulus(Complex128 z) { return z.re * z.re + z.im * z.im; }

// Stored: the kernels' type for one of dtype.h's. Wide: what they compute in.
template <class T>
struct Traits {
  using Stored = T;
  using Real = T;
  using Wide = std::conditional_t<std::is_arithmetic_v<T>, T, float>;
};
template <>
struct Traits<Half> {
  using Stored = F16;
  using Real = F16;
  using Wide = float;
};
template <>
struct Traits<BFloat16> {
  using Stored = BF16;
  using Real = BF16;
  using Wide = float;
};
template <class Part>
struct Traits<std::complex<Part>> {
  using Stored = Complex<Part>;
};
template <class Part>
struct Traits<Complex<Part>> {
  using Real = Part;
};

template <class T>
using Wide = typename Traits<T>::Wide;
template <class T>
using RealOf = typename Traits<T>::Real;
template <class T>
inline constexpr bool kIsComplex = !std::is_same_v<T, RealOf<T>>;

// Calls `visitor(T{})` with the type that stores `dtype`. Only kDTypes are compiled.
template <const DTypeSet& kDTypes, class Visitor>
void visit_stored(DType dtype, Visitor visitor) {
  visit_dtype(dtype, [&](auto value) {
    if constexpr (kDTypes.contains(kDTypeOf<decltype(value)>))
      visitor(typename Traits<decltype(value)>::Stored{});
  });
}
inline constexpr DTypeSet kOrdered = kFloats | kIntegers;

// Below every value of an ordered type.
template <class T>
constexpr T least_value() {
  using Limits = std::numeric_limits<T>;
  return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
}

template <class T>
OPJURY_INLINE bool is_nan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

// It keeps a NaN from either side.
template <class T>
OPJURY_INLINE T larger(T a, T b) {
  return b > a || is_nan(b) ? b : a;
}

// Elements that move in as few accesses as there can be.
template <class T, int kCount>
struct alignas(std::min<size_t>(kVectorBytes, sizeof(T) * kCount)) Vector {
  constexpr T& operator[](int i) { return lanes[i]; }
  constexpr const T& operator[](int i) const { return lanes[i]; }
  T lanes[kCount];
};

template <class T>
inline constexpr int kLanes = kVectorBytes / sizeof(T);

// The built-in type that moves so many bytes in one instruction.
template <size_t kBytes>
using Word = std::conditional_t<
    kBytes >= 16, uint4,
    std::conditional_t<kBytes == 8, uint64_t,
                       std::conditional_t<kBytes == 4, uint32_t,
                                          std::conditional_t<kBytes == 2, uint16_t, uint8_t>>>>;

template <int kCount, class T>
OPJURY_INLINE Vector<T, kCount> load(const T* address) {
  using Unit = Word<sizeof(T) * kCount>;
  require_alignment(address, sizeof(Unit));
  Vector<T, kCount> vector;
#pragma unroll
  for (size_t i = 0; i < sizeof vector / sizeof(Unit); ++i)
    reinterpret_cast<Unit*>(&vector)[i] = reinterpret_cast<const Unit*>(address)[i];
  return vector;
}

template <int kCount, class T>
OPJURY_INLINE void store(T* address, const Vector<T, kCount>& vector) {
  using Unit = Word<sizeof(T) * kCount>;
  require_alignment(address, sizeof(Unit));
#pragma unroll
  for (size_t i = 0; i < sizeof vector / sizeof(Unit); ++i)
    reinterpret_cast<Unit*>(address)[i] = reinterpret_cast<const Unit*>(&vector)[i];
}

template <class To, class From, int kCount>
OPJURY_INLINE Vector<To, kCount> converted(const Vector<From, kCount>& vector) {
  Vector<To, kCount> result;
#pragma unroll
  for (int i = 0; i < kCount; ++i) result[i] = static_cast<To>(vector[i]);
  return result;
}

OPJURY_INLINE int64_t thread_in_grid() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

inline Grid grid_of_threads(int64_t threads) {
  return {parts_of(threads, kBlockThreads), kBlockThreads};
}

// For a FirstFault.
OPJURY_INLINE void note_fault(uint64_t* first, int64_t position) {
  atomicMin(reinterpret_cast<unsigned long long*>(first), position);
}

}  // namespace opjury::ops::cuda
