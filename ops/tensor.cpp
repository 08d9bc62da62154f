#include "ops/tensor.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <new>

#include "ops/error.h"

namespace opjury {
namespace {

constexpr std::align_val_t kCacheLine{64};

std::shared_ptr<void> allocate_aligned(size_t bytes) {
  return {::operator new(bytes, kCacheLine),
          [](void* memory) { ::operator delete(memory, kCacheLine); }};
}

}  // namespace

std::string device_text(Device device) {
  return device.is_cuda() ? fmt::format("cuda:{}", device.index) : "cpu";
}

Tensor::Tensor(Kind kind, DType dtype, Dims shape, Dims strides)
    : kind_(kind), dtype_(dtype), shape_(std::move(shape)), strides_(std::move(strides)) {
  const auto reject = [&](std::string_view rule) {
    throw InvalidCall(rule,
                      fmt::format("shape {}, strides {}", list_text(shape_), list_text(strides_)));
  };
  const auto is_negative = [](int64_t value) { return value < 0; };
  if (std::ranges::any_of(shape_, is_negative)) reject("a tensor's sizes are non-negative");
  if (strides_.empty()) strides_ = row_major_strides(shape_);
  if (strides_.size() != shape_.size()) reject("a tensor has one stride for each size");
  if (std::ranges::any_of(strides_, is_negative)) reject("a tensor's strides are non-negative");
  const std::optional<int64_t> span = checked_span(shape_, strides_);
  if (!checked_element_count(shape_) || !span ||
      *span > std::numeric_limits<int64_t>::max() / size_of(dtype)) {
    reject("a tensor's elements and bytes number at most 2^63 - 1");
  }
}

Tensor Tensor::empty(DType dtype, Dims shape, Dims strides, const Allocator& allocator) {
  Tensor tensor(Kind::owner, dtype, std::move(shape), std::move(strides));
  const size_t bytes = *checked_span(tensor.shape_, tensor.strides_) * size_of(dtype);
  tensor.storage_ = allocator ? allocator(dtype, bytes) : allocate_aligned(bytes);
  tensor.data_ = static_cast<std::byte*>(tensor.storage_.get());
  return tensor;
}

Tensor Tensor::view(DType dtype, void* data, Dims shape, Dims strides) {
  Tensor tensor(Kind::view, dtype, std::move(shape), std::move(strides));
  if (data == nullptr && tensor.size() > 0) {
    throw InvalidCall("a view has data", fmt::format("null for {}", spec_text(tensor.spec())));
  }
  tensor.data_ = static_cast<std::byte*>(data);
  return tensor;
}

Tensor Tensor::view(Device device, DType dtype, void* data, Dims shape, Dims strides) {
  Tensor tensor = view(dtype, data, std::move(shape), std::move(strides));
  tensor.device_ = device;
  return tensor;
}

Tensor Tensor::as_strided(Dims shape, Dims strides, int64_t offset) const {
  Tensor tensor(Kind::view, dtype_, std::move(shape), std::move(strides));
  const int64_t available = *checked_span(shape_, strides_);
  if (offset < 0 || *checked_span(tensor.shape_, tensor.strides_) > available - offset) {
    throw InvalidCall(
        "a view lies inside its tensor",
        fmt::format("shape {}, strides {}, offset {} in {} elements", list_text(tensor.shape_),
                    list_text(tensor.strides_), offset, available));
  }
  tensor.data_ = data_ + offset * size_of(dtype_);
  tensor.device_ = device_;
  tensor.storage_ = storage_;
  return tensor;
}

void Tensor::reject_access(DType wanted) const {
  throw InvalidCall("a tensor is read as its own dtype",
                    fmt::format("{} read as {}", name_of(dtype_), name_of(wanted)));
}

int64_t Tensor::offset_of(const Dims& index) const {
  if (device_.is_cuda()) {
    throw InvalidCall("an element is read on the CPU", "the tensor is on " + device_text(device_));
  }
  const auto inside = [](int64_t position, int64_t size) {
    return position >= 0 && position < size;
  };
  if (!std::ranges::equal(index, shape_, inside)) {
    throw InvalidCall("an index lies inside the shape",
                      fmt::format("{} in {}", list_text(index), list_text(shape_)));
  }
  int64_t offset = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides_[axis];
  return offset;
}

std::vector<TensorSpec> specs_of(std::span<const Tensor> tensors) {
  std::vector<TensorSpec> specs;
  specs.reserve(tensors.size());
  for (const Tensor& tensor : tensors) specs.push_back(tensor.spec());
  return specs;
}

}  // namespace opjury
