#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "ops/call.h"

namespace opjury {

// Gives uninitialised memory for a tensor. The pointer's deleter frees it.
using Allocator = std::function<std::shared_ptr<void>(DType dtype, size_t bytes)>;

// Where a tensor's memory is. The default is the CPU's.
struct Device {
  enum class Kind : uint8_t { cpu, cuda };
  Kind kind = Kind::cpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int number = 0) { return {Kind::cuda, number}; }
  constexpr bool is_cuda() const { return kind == Kind::cuda; }
  bool operator==(const Device&) const = default;
};

// "cpu" or "cuda:0"
std::string device_text(Device device);

// A handle on strided data. Copies share the data, and a const handle can still write to it.
// Where `strides` is empty, the layout is dense row-major.
class Tensor {
 public:
  // A placeholder for an output, which the operator allocates.
  Tensor() = default;

  // An uninitialised tensor that owns its memory.
  static Tensor empty(DType dtype, Dims shape, Dims strides = {}, const Allocator& allocator = {});

  // A view of the caller's memory, which must outlive it.
  static Tensor view(DType dtype, void* data, Dims shape, Dims strides = {});
  // Operators never write to their inputs, so those may be const.
  template <class T>
  static Tensor view(T* data, Dims shape, Dims strides = {}) {
    return view(kDTypeOf<T>, const_cast<std::remove_const_t<T>*>(data), std::move(shape),
                std::move(strides));
  }

  // The same on any device. An allocator must give that device's memory.
  static Tensor empty(Device device, DType dtype, Dims shape, Dims strides = {},
                      const Allocator& allocator = {});
  static Tensor view(Device device, DType dtype, void* data, Dims shape, Dims strides = {});
  template <class T>
  static Tensor view(Device device, T* data, Dims shape, Dims strides = {}) {
    return view(device, kDTypeOf<T>, const_cast<std::remove_const_t<T>*>(data), std::move(shape),
                std::move(strides));
  }

  // A copy with the same strides. It waits for all the work on the devices that it touches.
  Tensor to(Device device) const;

  // A view of this tensor's memory, from `offset` elements on, that keeps the memory alive.
  Tensor as_strided(Dims shape, Dims strides, int64_t offset = 0) const;

  bool is_defined() const { return kind_ != Kind::placeholder; }
  bool is_view() const { return kind_ == Kind::view; }
  Device device() const { return device_; }
  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  int64_t rank() const { return std::ssize(shape_); }
  int64_t size() const { return element_count(shape_); }
  TensorSpec spec() const { return {dtype_, shape_, strides_}; }

  std::byte* bytes() const { return data_; }

  // Throws InvalidCall unless T stores this tensor's dtype.
  template <class T>
  T* data() const {
    if (kDTypeOf<T> != dtype_) reject_access(kDTypeOf<T>);
    return reinterpret_cast<T*>(data_);
  }

  // One element of a tensor on the CPU, with the index checked.
  template <class T>
  T& at(const Dims& index) const {
    return data<T>()[offset_of(index)];
  }

 private:
  enum class Kind : uint8_t { placeholder, owner, view };

  Tensor(Kind kind, DType dtype, Dims shape, Dims strides);
  [[noreturn]] void reject_access(DType wanted) const;
  int64_t offset_of(const Dims& index) const;

  Kind kind_ = Kind::placeholder;
  DType dtype_ = DType::f32;
  Device device_;
  Dims shape_{0};
  Dims strides_{1};
  std::byte* data_ = nullptr;
  std::shared_ptr<void> storage_;
};

std::vector<TensorSpec> specs_of(std::span<const Tensor> tensors);

}  // namespace opjury
