#include "oracles/values.h"

namespace opjury {

Values::Values(DType element_type, Dims sizes) : dtype(element_type), shape(std::move(sizes)) {
  if (is_integer(dtype)) {
    integers.resize(element_count(shape));
  } else {
    reals.resize(element_count(shape) * parts());
  }
}

void round_all(Values& values) {
  visit_dtype(real_dtype(values.dtype), [&]<class T>(T) {
    if constexpr (is_real_float(kDTypeOf<T>)) {
      for (double& value : values.reals) value = static_cast<double>(static_cast<T>(value));
    }
  });
}

Values read_values(const Tensor& tensor) {
  Values values(tensor.dtype(), tensor.shape());
  visit_dtype(tensor.dtype(), [&]<class T>(T) {
    const T* data = tensor.data<T>();
    double* real = values.reals.data();
    int64_t* integer = values.integers.data();
    for_each_offset(tensor.shape(), tensor.strides(), [&](int64_t offset) {
      if constexpr (is_integer(kDTypeOf<T>)) {
        *integer++ = static_cast<int64_t>(data[offset]);  // NOLINT(bugprone-signed-char-misuse)
      } else if constexpr (is_complex(kDTypeOf<T>)) {
        *real++ = data[offset].real();
        *real++ = data[offset].imag();
      } else {
        *real++ = static_cast<double>(data[offset]);
      }
    });
  });
  return values;
}

void write_values(const Values& values, const Tensor& tensor) {
  visit_dtype(tensor.dtype(), [&]<class T>(T) {
    T* data = tensor.data<T>();
    const double* real = values.reals.data();
    const int64_t* integer = values.integers.data();
    for_each_offset(tensor.shape(), tensor.strides(), [&](int64_t offset) {
      if constexpr (is_integer(kDTypeOf<T>)) {
        data[offset] = static_cast<T>(*integer++);
      } else if constexpr (is_complex(kDTypeOf<T>)) {
        data[offset] = T(std::complex<double>(real[0], real[1]));
        real += 2;
      } else {
        data[offset] = static_cast<T>(*real++);
      }
    });
  });
}

Tensor to_tensor(const Values& values, DType dtype) {
  Tensor tensor = Tensor::empty(dtype, values.shape);
  write_values(values, tensor);
  return tensor;
}

Dims unravel(int64_t flat, const Dims& shape) {
  Dims position(shape.size());
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    position[axis] = flat % shape[axis];
    flat /= shape[axis];
  }
  return position;
}

}  // namespace opjury
