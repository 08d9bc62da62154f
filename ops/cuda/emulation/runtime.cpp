// The runtime of the emulation: one device, whose memory is the host's and whose work is done at
// once.

#include "ops/cuda/runtime.h"

#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <stdexcept>

#include "ops/cuda/device/walk.h"
#include "ops/error.h"

namespace opjury::ops::cuda {

std::string describe_device(int device) {
  const DeviceScope scope(device);
  return "an emulation on the host";
}

DeviceScope::DeviceScope(int device) {
  if (device != previous_) throw std::runtime_error("the emulation has only device 0");
}

DeviceScope::~DeviceScope() {}

// It starts as NaNs, and ends at a guard page, to within its alignment.
Memory allocate(size_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const size_t used = parts_of(bytes, kVectorBytes) * kVectorBytes;
  const size_t open = parts_of(used, page) * page;
  void* const whole = mmap(nullptr, open + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (whole == MAP_FAILED || mprotect(whole, open, PROT_READ | PROT_WRITE) != 0)
    throw Unsupported("the emulation has no memory for so many bytes");
  // Pages that are never touched cost nothing, which lets tests have offsets past 2^31.
  if (open < size_t{1} << 28) std::memset(whole, 0xFF, open);
  return {static_cast<std::byte*>(whole) + open - used, [=](void*) { munmap(whole, open + page); }};
}

Memory allocate_on(Stream, size_t bytes) { return allocate(bytes); }

void copy_bytes(void* to, const void* from, size_t bytes, Stream) { std::memcpy(to, from, bytes); }

void fill_bytes(void* to, uint8_t value, size_t bytes, Stream) { std::memset(to, value, bytes); }

void wait_for(Stream) {}

void wait_for_device() {}

double device_seconds(Stream, const std::function<void()>& enqueue) {
  const auto start = std::chrono::steady_clock::now();
  enqueue();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace opjury::ops::cuda
