#include "ops/cuda/queue.h"

#include <algorithm>

namespace opjury::ops::cuda {

Memory Queue::scratch(int64_t bytes) const {
  const size_t size = std::max<int64_t>(bytes, 1);
  return workspace_ ? workspace_(DType::u8, size) : allocate_on(stream, size);
}

FirstFault::FirstFault(const Queue& queue)
    : queue_(queue), memory_(queue.scratch(sizeof(uint64_t))) {
  fill_bytes(address(), 0xFF, sizeof(uint64_t), queue.stream);
}

std::optional<int64_t> FirstFault::position() const {
  const uint64_t first = queue_.download(address());
  if (first == UINT64_MAX) return std::nullopt;
  return first;
}

}  // namespace opjury::ops::cuda
