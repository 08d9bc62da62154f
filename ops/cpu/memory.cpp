#include "ops/cpu/memory.h"

#include <algorithm>

namespace opjury::ops::cpu {

void fill(Address to, int64_t count, double value) {
  if (to.dtype == DType::f64) {
    std::fill_n(to.as<double>(), count, value);
  } else {
    std::fill_n(to.as<float>(), count, static_cast<float>(value));
  }
}

// Aligning by hand keeps small buffers on malloc's fast path, which aligned new leaves.
Buffer::Buffer(DType dtype, int64_t count) : bytes_(count * size_of(dtype)) {
  size_t room = bytes_ + kCacheLineBytes - 1;
  storage_ = std::make_unique_for_overwrite<std::byte[]>(room);
  void* start = storage_.get();
  start_ = {static_cast<std::byte*>(std::align(kCacheLineBytes, bytes_, start, room)), dtype};
}

}  // namespace opjury::ops::cpu
