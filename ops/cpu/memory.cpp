#include "ops/cpu/memory.h"

#include <sys/mman.h>

#include <array>

namespace opjury::ops::cpu {
namespace {

constexpr size_t kHugePageBytes = 2 << 20;

// The last few middling blocks that a thread has released. malloc may hand a tile's scratch back to
// the system after each run, and faulting it in again can take longer than the run.
class SpareBlocks {
 public:
  // Null for other sizes, and once the thread is ending, since a static plan outlives this.
  static SpareBlocks* for_size(size_t bytes) {
    constexpr size_t kLeastBytes = 16 << 10;
    if (bytes < kLeastBytes || bytes > kHugePageBytes || are_gone) return nullptr;
    thread_local SpareBlocks blocks;
    return &blocks;
  }

  ~SpareBlocks() { are_gone = true; }

  // Only the very size will do, so that a sanitizer still sees an overrun.
  std::byte* take(size_t bytes) {
    const auto found = std::ranges::find(blocks_, bytes, &Block::bytes);
    if (found == blocks_.end()) return nullptr;
    found->bytes = 0;
    return found->storage.release();
  }

  void keep(std::byte* storage, size_t bytes) {
    const auto vacant = std::ranges::find(blocks_, 0, &Block::bytes);
    Block& block = vacant != blocks_.end() ? *vacant : blocks_[evictions_++ % blocks_.size()];
    block = {std::unique_ptr<std::byte[]>(storage), bytes};
  }

 private:
  struct Block {
    std::unique_ptr<std::byte[]> storage;
    size_t bytes = 0;
  };

  static inline thread_local bool are_gone = false;
  std::array<Block, 8> blocks_;
  size_t evictions_ = 0;
};

}  // namespace

void Buffer::Release::operator()(std::byte* storage) const {
  if (SpareBlocks* spare = SpareBlocks::for_size(bytes)) return spare->keep(storage, bytes);
  delete[] storage;
}

// Aligning by hand keeps small buffers on malloc's fast path, which aligned new leaves.
Buffer::Buffer(DType dtype, int64_t count)
    : bytes_(count * size_of(dtype)), start_{nullptr, dtype} {
  if (count == 0) return;
  const size_t alignment = bytes_ >= kHugePageBytes ? kHugePageBytes : kCacheLineBytes;
  size_t room = bytes_ + alignment - 1;
  SpareBlocks* const spare = SpareBlocks::for_size(room);
  std::byte* const reused = spare != nullptr ? spare->take(room) : nullptr;
  storage_ = {reused != nullptr ? reused : new std::byte[room], {room}};
  void* start = storage_.get();
  start_.bytes = static_cast<std::byte*>(std::align(alignment, bytes_, start, room));
  // Only advice: large packed weights then take fewer page faults, and fewer misses of the TLB.
  if (alignment == kHugePageBytes) madvise(start, bytes_, MADV_HUGEPAGE);
}

}  // namespace opjury::ops::cpu
