#pragma once

// Memory whose element type is known at run time, so that one driver serves every dtype.

#include <algorithm>
#include <cstring>
#include <memory>

#include "ops/tensor.h"

namespace opjury::ops::cpu {

inline constexpr int64_t kCacheLineBytes = 64;

struct Address {
  std::byte* bytes = nullptr;
  DType dtype = DType::f32;

  Address operator+(int64_t elements) const { return {bytes + elements * size_of(dtype), dtype}; }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(bytes);
  }
};

inline Address address_of(const Tensor& tensor) { return {tensor.bytes(), tensor.dtype()}; }

template <class T>
Address address_of(T* elements) {
  return {reinterpret_cast<std::byte*>(elements), kDTypeOf<T>};
}

// An axis of size 1 may have any stride, even one that overflows when it is scaled. This gives 0.
inline int64_t stride_of(const Tensor& tensor, int64_t axis) {
  return tensor.shape()[axis] > 1 ? tensor.strides()[axis] : 0;
}

// The float type that a real dtype is computed in. It holds every value of any dtype but i64.
constexpr DType accumulator_of(DType dtype) {
  return dtype == DType::f64 || dtype == DType::i32 ? DType::f64 : DType::f32;
}

// A pitch for a buffer's rows of this length that does not put them all in a few cache sets.
constexpr int64_t spread_pitch(int64_t length, DType dtype) {
  return length * size_of(dtype) % 512 == 0 ? length + kCacheLineBytes / size_of(dtype) : length;
}

// A pitch of at least this length that visits every cache set, with each row starting a line.
constexpr int64_t odd_lines(int64_t length, DType dtype) {
  const int64_t line = kCacheLineBytes / size_of(dtype);
  return ((length + line - 1) / line | 1) * line;
}

// Sets elements of f32 or f64.
inline void fill(Address to, int64_t count, double value) {
  if (to.dtype == DType::f64) {
    std::fill_n(to.as<double>(), count, value);
  } else {
    std::fill_n(to.as<float>(), count, static_cast<float>(value));
  }
}

// Uninitialised elements that start on a cache line.
class Buffer {
 public:
  Buffer() = default;
  Buffer(DType dtype, int64_t count);

  Address start() const { return start_; }
  Address operator+(int64_t elements) const { return start_ + elements; }
  void clear() const { std::memset(start_.bytes, 0, bytes_); }

 private:
  struct Release {
    size_t bytes;
    void operator()(std::byte* storage) const;
  };

  size_t bytes_ = 0;
  std::unique_ptr<std::byte, Release> storage_;
  Address start_;
};

}  // namespace opjury::ops::cpu
