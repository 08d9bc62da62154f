#include "harness/targets/worker/arena.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace opjury::harness {
namespace {

constexpr int64_t kMarginBytes = 512;
constexpr int64_t kUsualSlotBytes = 8 << 20;

int64_t region_bytes(DType dtype, int64_t bytes, const Execution& execution) {
  return kMarginBytes + bytes + execution.offset * size_of(dtype);
}

// Keeps the next tensor in a shared slot aligned for any dtype.
int64_t rounded_up(int64_t bytes) { return (bytes + 15) / 16 * 16; }

uint64_t poison_pattern(DType dtype, Poison kind) {
  const bool is_output = kind == Poison::output;
  if (is_integer(dtype)) return is_output ? 0x9595959595959595U : 0x7D7D7D7D7D7D7D7DU;
  if (size_of(dtype) == 1) return is_output ? 0xFFFFFFFFFFFFFFFFU : 0x7F7F7F7F7F7F7F7FU;
  // A NaN has every bit of its exponent, and a quiet one the first of its fraction too.
  const int64_t bits = 8 * size_of(real_dtype(dtype));
  const uint64_t quiet = uint64_t{1} << (float_format(dtype).precision - 2);
  const uint64_t exponent = (uint64_t{1} << (bits - 1)) - 2 * quiet;
  const uint64_t payload = (is_output ? 0xA5A5A5A5A5A5A5A5U : 0xDEDEDEDEDEDEDEDEU) & (quiet - 1);
  uint64_t pattern = exponent | (is_output ? 0 : quiet) | payload;
  for (int64_t width = bits; width < 64; width *= 2) pattern |= pattern << width;
  return pattern;
}

}  // namespace

int64_t Arena::pitch() const { return kGuardBytes + slot_bytes_; }

int64_t Arena::total_bytes() const { return kSlots * pitch() + kGuardBytes; }

void Arena::unmap() {
  if (base_ != nullptr) munmap(std::exchange(base_, nullptr), total_bytes());
  if (progress_ != nullptr) munmap(std::exchange(progress_, nullptr), sizeof(int64_t));
  slot_bytes_ = 0;
}

void Arena::map(int64_t slot_bytes) {
  unmap();
  slot_bytes_ = slot_bytes;
  const auto map_start = [&](int64_t bytes, int protection) {
    void* start = mmap(nullptr, bytes, protection, MAP_SHARED | MAP_NORESERVE, fd(), 0);
    check_system_call(start != MAP_FAILED, "map shared memory");  // NOLINT(*-no-int-to-ptr)
    return start;
  };
  // It takes the file's first page, which is otherwise only a guard.
  progress_ = static_cast<int64_t*>(map_start(sizeof(int64_t), PROT_READ | PROT_WRITE));
  base_ = static_cast<std::byte*>(map_start(total_bytes(), PROT_NONE));
  for (int64_t slot = 0; slot < kSlots; ++slot) {
    check_system_call(
        mprotect(base_ + slot * pitch() + kGuardBytes, slot_bytes, PROT_READ | PROT_WRITE) == 0,
        "set guard pages");
  }
}

void Arena::make_room(std::span<const TensorSpec> inputs, std::span<const TensorSpec> outputs,
                      const Execution& execution) {
  int64_t needed = kUsualSlotBytes;
  int64_t shared = 0;
  for (size_t i = 0; i < inputs.size() + outputs.size(); ++i) {
    const TensorSpec& spec = i < inputs.size() ? inputs[i] : outputs[i - inputs.size()];
    const int64_t bytes = rounded_up(region_bytes(spec.dtype, span_bytes(spec), execution));
    if (i + 1 >= kInputSlots && i < inputs.size()) shared += bytes;
    needed = std::max({needed, bytes, shared});
  }
  needed = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(needed)));
  if (needed == slot_bytes_) return;
  map(needed);
  check_system_call(ftruncate(fd(), 0) == 0 && ftruncate(fd(), total_bytes()) == 0,
                    "size shared memory");
}

void Arena::clear() noexcept {
  fallocate(fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, total_bytes());
}

void Arena::follow(int64_t slot_bytes) {
  if (slot_bytes != slot_bytes_) map(slot_bytes);
}

Region Arena::region(int64_t slot, int64_t used, DType dtype, int64_t bytes,
                     const Execution& execution) const {
  const int64_t size = region_bytes(dtype, bytes, execution);
  const bool at_end = execution.guard == Guard::end;
  std::byte* begin =
      base_ + slot * pitch() + kGuardBytes + (at_end ? slot_bytes_ - used - size : used);
  const std::span whole(begin, size);
  return {whole, whole.subspan(at_end ? kMarginBytes : size - kMarginBytes - bytes, bytes)};
}

std::vector<Region> Arena::input_regions(std::span<const TensorSpec> inputs,
                                         const Execution& execution) const {
  std::vector<Region> regions;
  regions.reserve(inputs.size());
  int64_t used = 0;
  for (const TensorSpec& input : inputs) {
    const int64_t slot = std::min<int64_t>(std::ssize(regions), kInputSlots - 1);
    regions.push_back(region(slot, used, input.dtype, span_bytes(input), execution));
    if (slot == kInputSlots - 1) used += rounded_up(std::ssize(regions.back().whole));
  }
  const Buffers& buffers = execution.buffers;
  for (int64_t input : buffers.same) regions.at(input) = regions.at(buffers.same.front());
  if (buffers.in_place)
    regions.at(0) = output_region(0, inputs[0].dtype, span_bytes(inputs[0]), execution);
  return regions;
}

bool Arena::fits(DType dtype, int64_t bytes, const Execution& execution) const {
  return bytes <= slot_bytes_ - region_bytes(dtype, 0, execution);
}

Region Arena::output_region(int64_t slot, DType dtype, int64_t bytes,
                            const Execution& execution) const {
  return region(kInputSlots + slot, 0, dtype, bytes, execution);
}

int64_t Arena::guarded_slot(int64_t offset) const {
  if (base_ == nullptr || offset < 0 || offset >= total_bytes()) return -1;
  // The first half of a guard belongs to the slot before it.
  const int64_t slot = offset / pitch() - (offset % pitch() < kGuardBytes / 2 ? 1 : 0);
  return slot < kSlots ? slot : -1;
}

int64_t span_bytes(const TensorSpec& spec) {
  const std::optional<int64_t> span = spec.strides.empty()
                                          ? checked_element_count(spec.shape.value())
                                          : checked_span(spec.shape.value(), spec.strides);
  const int64_t size = size_of(spec.dtype);
  return span && *span <= INT64_MAX / size ? *span * size : INT64_MAX;
}

Tensor tensor_in(const Region& region, const TensorSpec& spec) {
  return Tensor::view(spec.dtype, region.data.data(), spec.shape.value(), spec.strides);
}

void poison(std::span<std::byte> bytes, DType dtype, Poison kind) {
  const uint64_t pattern = poison_pattern(dtype, kind);
  std::array<uint64_t, 8> line{};
  line.fill(pattern);
  size_t done = 0;
  for (; done + sizeof line <= bytes.size(); done += sizeof line)
    std::memcpy(&bytes[done], line.data(), sizeof line);
  std::memcpy(bytes.data() + done, line.data(), bytes.size() - done);
}

bool is_poisoned(std::span<const std::byte> bytes, DType dtype) {
  const uint64_t pattern = poison_pattern(dtype, Poison::output);
  const size_t head = std::min(bytes.size(), sizeof pattern);
  // Bytes that start with the pattern and equal themselves one pattern on are all pattern.
  return std::memcmp(bytes.data(), &pattern, head) == 0 &&
         std::memcmp(bytes.data(), bytes.data() + head, bytes.size() - head) == 0;
}

}  // namespace opjury::harness
