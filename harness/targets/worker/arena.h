#pragma once

// The memory that the harness and a worker share: a row of equal slots with guard pages between
// them. Each tensor lies at one end of its slot, with a poisoned margin on its other side.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "harness/case/case.h"
#include "harness/support/posix.h"

namespace opjury::harness {

// One tensor's place in the arena.
struct Region {
  std::span<std::byte> whole;  // with its margins
  std::span<std::byte> data;
};

class Arena {
 public:
  // Inputs past the last slot share it.
  static constexpr int64_t kInputSlots = 24;
  static constexpr int64_t kOutputSlots = 16;
  static constexpr int64_t kSlots = kInputSlots + kOutputSlots;
  // Before each slot and after the last: wide enough for a read that is a row too far.
  static constexpr int64_t kGuardBytes = 1 << 20;

  // Memory in terms that both sides share.
  struct Stretch {
    int64_t offset;
    int64_t bytes;
  };

  explicit Arena(FileDescriptor file) : file_(std::move(file)) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { unmap(); }

  int fd() const { return file_.get(); }
  int64_t slot_bytes() const { return slot_bytes_; }

  // The harness's side: sizes the slots for these tensors. A change of size discards the contents.
  void make_room(std::span<const TensorSpec> inputs, std::span<const TensorSpec> outputs,
                 const Execution& execution);
  // Gives the memory back, and leaves zeros.
  void clear() noexcept;
  // The worker's side: takes the size that the harness chose.
  void follow(int64_t slot_bytes);

  // Both sides work out the same places.
  std::vector<Region> input_regions(std::span<const TensorSpec> inputs,
                                    const Execution& execution) const;
  bool fits(DType dtype, int64_t bytes, const Execution& execution) const;
  Region output_region(int64_t slot, DType dtype, int64_t bytes, const Execution& execution) const;

  int64_t offset_of(const Region& region) const { return region.data.data() - base_; }
  Stretch stretch_of(std::span<const std::byte> bytes) const {
    return {bytes.data() - base_, std::ssize(bytes)};
  }
  std::span<std::byte> bytes_of(Stretch stretch) const {
    return {base_ + stretch.offset, static_cast<size_t>(stretch.bytes)};
  }

  // How many steps of a request the worker has finished. It is here so that it outlives a crash.
  volatile int64_t& progress() const { return *progress_; }

  // The slot, counted from the first input's, whose guard page has this offset; else -1.
  int64_t guarded_slot(int64_t offset) const;
  // Where a signal handler finds the mapping.
  void* const* base_address() const { return reinterpret_cast<void* const*>(&base_); }

 private:
  Region region(int64_t slot, int64_t used, DType dtype, int64_t bytes,
                const Execution& execution) const;
  void map(int64_t slot_bytes);
  void unmap();
  int64_t pitch() const;
  int64_t total_bytes() const;

  FileDescriptor file_;
  std::byte* base_ = nullptr;
  int64_t* progress_ = nullptr;
  int64_t slot_bytes_ = 0;
};

// From a known spec's first element to the end of its last; the largest int64_t if that overflows.
int64_t span_bytes(const TensorSpec& spec);

// A view of `region` as this known spec.
Tensor tensor_in(const Region& region, const TensorSpec& spec);

// Outputs start as signalling NaNs, which no arithmetic leaves unchanged. The gaps of inputs are
// quiet NaNs of another pattern, so that a copied gap is not taken for an unwritten element.
enum class Poison : uint8_t { input, output };
void poison(std::span<std::byte> bytes, DType dtype, Poison kind);
// `bytes` starts at an element.
bool is_poisoned(std::span<const std::byte> bytes, DType dtype);

}  // namespace opjury::harness
