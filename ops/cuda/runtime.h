#pragma once

// All that the host code needs of CUDA's runtime, without its headers. Each function throws
// std::runtime_error for any status but success. A lack of device memory is Unsupported: other
// processes share the device, so the call itself may be sound.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

struct CUstream_st;

namespace opjury::ops::cuda {

using Stream = CUstream_st*;
using Memory = std::shared_ptr<void>;

// The device's name and versions. Throws, with the reason, unless the kernels can run on it.
std::string describe_device(int device);

// Makes a device current, for as long as it lives.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int previous_ = 0;
};

Memory allocate(size_t bytes);
// Allocated and freed in the order of the stream's work, so the stream must outlive it.
Memory allocate_on(Stream stream, size_t bytes);

// Either side may be the host's. Pageable memory that is the source may be freed at once.
void copy_bytes(void* to, const void* from, size_t bytes, Stream stream);
void fill_bytes(void* to, uint8_t value, size_t bytes, Stream stream);

void wait_for(Stream stream);
void wait_for_device();

// The time between two events, with the work that `enqueue` queues on the stream between them.
double device_seconds(Stream stream, const std::function<void()>& enqueue);

struct Grid {
  int64_t blocks;
  int threads;
  int shared_bytes = 0;
};

// For a kernel of one parameter. Grids have one dimension, since the others end at 65,535.
void launch_kernel(const void* kernel, const Grid& grid, const void* argument, Stream stream);

}  // namespace opjury::ops::cuda
