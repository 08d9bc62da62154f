#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "ops/tensor.h"

namespace opjury {

// A tensor's elements in logical row-major order, widened so that one loop serves every dtype.
struct Values {
  Values() = default;
  // All zero.
  Values(DType element_type, Dims sizes);

  int64_t size() const {
    return std::ssize(integers) + (is_complex(dtype) ? std::ssize(reals) / 2 : std::ssize(reals));
  }
  // How many entries of `reals` make one element.
  int64_t parts() const { return is_complex(dtype) ? 2 : 1; }
  // An element as one number: a complex one's real part.
  double number(int64_t index) const {
    return is_integer(dtype) ? static_cast<double>(integers[index]) : reals[index * parts()];
  }
  void copy_element(int64_t index, const Values& source, int64_t source_index) {
    if (is_integer(dtype)) {
      integers[index] = source.integers[source_index];
      return;
    }
    for (int64_t part = 0; part < parts(); ++part) {
      reals[index * parts() + part] = source.reals[source_index * parts() + part];
    }
  }

  DType dtype = DType::f32;
  Dims shape;
  std::vector<double> reals;      // floats; a complex element is its real, then its imaginary part
  std::vector<int64_t> integers;  // the integer dtypes
};

// The nearest value of a dtype, or of a complex one's parts. An integer is not saturated.
inline double round_to(DType dtype, double value) {
  return visit_dtype(real_dtype(dtype), [&]<class T>(T) {
    if constexpr (is_real_float(kDTypeOf<T>)) return static_cast<double>(static_cast<T>(value));
    return std::nearbyint(value);
  });
}

// The lowest and the highest value of an integer dtype.
constexpr std::pair<int64_t, int64_t> integer_range(DType dtype) {
  if (dtype == DType::boolean) return {0, 1};
  const int64_t half = INT64_MAX >> (64 - 8 * size_of(dtype));
  if (dtype_info(dtype).kind == DTypeInfo::unsigned_integer) return {0, 2 * half + 1};
  return {-half - 1, half};
}

// The same as round_to on each of its reals, and quicker.
void round_all(Values& values);

Values read_values(const Tensor& tensor);

// Rounds to the tensor's dtype. The element counts must agree.
void write_values(const Values& values, const Tensor& tensor);

// A dense row-major tensor of `dtype` that holds `values`.
Tensor to_tensor(const Values& values, DType dtype);

// The position of the element with this row-major number.
Dims unravel(int64_t flat, const Dims& shape);

}  // namespace opjury
