#include "ops/cpu/memory.h"

#include <sys/mman.h>

#include <memory_resource>

namespace opjury::ops::cpu {
namespace {

constexpr size_t kHugePageBytes = 2 << 20;

// malloc may hand a tile's scratch back to the system after each run. Faulting it in again can take
// longer than the run, so buffers of such sizes are pooled.
std::pmr::memory_resource& resource_for(size_t bytes) {
  constexpr size_t kLeastPooledBytes = 16 << 10;
  // Never destroyed, since a static plan may outlive any other object.
  static auto* const pool = new std::pmr::synchronized_pool_resource(
      {.max_blocks_per_chunk = 1, .largest_required_pool_block = kHugePageBytes});
  const bool is_pooled = bytes >= kLeastPooledBytes && bytes <= kHugePageBytes;
  return is_pooled ? *pool : *std::pmr::new_delete_resource();
}

}  // namespace

void Buffer::Release::operator()(std::byte* storage) const {
  resource_for(bytes).deallocate(storage, bytes, 1);
}

// Aligning by hand keeps small buffers on malloc's fast path, which aligned new leaves.
Buffer::Buffer(DType dtype, int64_t count)
    : bytes_(count * size_of(dtype)), start_{nullptr, dtype} {
  if (count == 0) return;
  const size_t alignment = bytes_ >= kHugePageBytes ? kHugePageBytes : kCacheLineBytes;
  size_t room = bytes_ + alignment - 1;
  storage_ = {static_cast<std::byte*>(resource_for(room).allocate(room, 1)), {room}};
  void* start = storage_.get();
  start_.bytes = static_cast<std::byte*>(std::align(alignment, bytes_, start, room));
  // Only advice: large packed weights then take fewer page faults, and fewer misses of the TLB.
  if (alignment == kHugePageBytes) madvise(start, bytes_, MADV_HUGEPAGE);
}

}  // namespace opjury::ops::cpu
