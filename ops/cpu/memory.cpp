#include "ops/cpu/memory.h"

#include <sys/mman.h>

namespace opjury::ops::cpu {

// Aligning by hand keeps small buffers on malloc's fast path, which aligned new leaves.
Buffer::Buffer(DType dtype, int64_t count)
    : bytes_(count * size_of(dtype)), start_{nullptr, dtype} {
  if (count == 0) return;
  constexpr size_t kHugePageBytes = 2 << 20;
  const size_t alignment = bytes_ >= kHugePageBytes ? kHugePageBytes : kCacheLineBytes;
  size_t room = bytes_ + alignment - 1;
  storage_ = std::make_unique_for_overwrite<std::byte[]>(room);
  void* start = storage_.get();
  start_.bytes = static_cast<std::byte*>(std::align(alignment, bytes_, start, room));
  // Only advice: large packed weights then take fewer page faults, and fewer misses of the TLB.
  if (alignment == kHugePageBytes) madvise(start, bytes_, MADV_HUGEPAGE);
}

}  // namespace opjury::ops::cpu
