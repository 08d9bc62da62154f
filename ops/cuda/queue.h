#pragma once

#include <optional>
#include <vector>

#include "ops/context.h"
#include "ops/cuda/runtime.h"

namespace opjury::ops::cuda {

// What a kernel keeps of its Context.
class Queue {
 public:
  explicit Queue(const Context& context)
      : stream(context.stream), split_finely(context.split_finely), workspace_(context.workspace) {}

  // Uninitialised, and aligned to 16 bytes.
  Memory scratch(int64_t bytes) const;

  template <class T>
  Memory upload(const std::vector<T>& values) const {
    Memory memory = scratch(values.size() * sizeof(T));
    if (!values.empty()) copy_bytes(memory.get(), values.data(), values.size() * sizeof(T), stream);
    return memory;
  }

  // Waits for the stream.
  template <class T>
  T download(const T* address) const {
    T value{};
    copy_bytes(&value, address, sizeof value, stream);
    wait_for(stream);
    return value;
  }

  Stream stream;
  bool split_finely;

 private:
  Allocator workspace_;
};

// Where a kernel notes the first position at which its input's values break a rule.
class FirstFault {
 public:
  explicit FirstFault(const Queue& queue);

  uint64_t* address() const { return static_cast<uint64_t*>(memory_.get()); }

  // Waits for the stream.
  std::optional<int64_t> position() const;

 private:
  const Queue& queue_;
  Memory memory_;
};

}  // namespace opjury::ops::cuda
