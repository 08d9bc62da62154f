// The parts of Tensor that need the runtime, and so are not among the plain types.

#include <algorithm>

#include "ops/cuda/runtime.h"
#include "ops/error.h"
#include "ops/tensor.h"

namespace opjury {

Tensor Tensor::empty(Device device, DType dtype, Dims shape, Dims strides,
                     const Allocator& allocator) {
  const Allocator on_device = [&](DType, size_t bytes) {
    const ops::cuda::DeviceScope scope(device.index);
    return ops::cuda::allocate(bytes);
  };
  Tensor tensor = empty(dtype, std::move(shape), std::move(strides),
                        allocator || !device.is_cuda() ? allocator : on_device);
  tensor.device_ = device;
  return tensor;
}

Tensor Tensor::to(Device device) const {
  if (!is_defined()) throw InvalidCall("what is copied is a tensor", "got a placeholder");
  Tensor copy = empty(device, dtype_, shape_, strides_);
  const size_t bytes = *checked_span(shape_, strides_) * size_of(dtype_);
  if (bytes == 0 || (!device.is_cuda() && !device_.is_cuda())) {
    std::copy_n(data_, bytes, copy.data_);
    return copy;
  }
  const ops::cuda::DeviceScope scope(device_.is_cuda() ? device_.index : device.index);
  ops::cuda::wait_for_device();
  ops::cuda::copy_bytes(copy.data_, data_, bytes, nullptr);
  ops::cuda::wait_for_device();
  return copy;
}

}  // namespace opjury
