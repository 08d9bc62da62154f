#include "ops/cuda/runtime.h"

#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <stdexcept>

#include "ops/error.h"

namespace opjury::ops::cuda {
namespace {

std::string failure_text(const char* call, cudaError_t status) {
  return fmt::format("{} gave {} ({})", call, cudaGetErrorName(status), cudaGetErrorString(status));
}

void check(const char* call, cudaError_t status) {
  if (status == cudaErrorMemoryAllocation) throw Unsupported(failure_text(call, status));
  if (status != cudaSuccess) throw std::runtime_error(failure_text(call, status));
}

// A destructor cannot throw. At exit the runtime may be gone, and has then freed everything.
void check_in_destructor(const char* call, cudaError_t status) {
  if (status != cudaSuccess && status != cudaErrorCudartUnloading)
    fmt::print(stderr, "opjury: {}\n", failure_text(call, status));
}

int current_device() {
  int device = 0;
  check("cudaGetDevice", cudaGetDevice(&device));
  return device;
}

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::shared_ptr<CUevent_st> make_event() {
  cudaEvent_t event = nullptr;
  check("cudaEventCreate", cudaEventCreate(&event));
  return {event,
          [](cudaEvent_t old) { check_in_destructor("cudaEventDestroy", cudaEventDestroy(old)); }};
}

}  // namespace

std::string describe_device(int device) {
  int driver = 0;
  check("cudaDriverGetVersion", cudaDriverGetVersion(&driver));
  if (driver == 0) throw std::runtime_error("this machine has no CUDA driver (libcuda.so.1)");
  cudaDeviceProp properties{};
  check("cudaGetDeviceProperties", cudaGetDeviceProperties(&properties, device));
  const std::string name =
      fmt::format("{} (sm_{}{})", properties.name, properties.major, properties.minor);
  if (properties.major < 8) throw std::runtime_error(name + " is older than sm_80");
  return fmt::format("{}, CUDA {}, driver {}", name, version_text(CUDART_VERSION),
                     version_text(driver));
}

DeviceScope::DeviceScope(int device) : previous_(current_device()) {
  check("cudaSetDevice", cudaSetDevice(device));
}

DeviceScope::~DeviceScope() { check_in_destructor("cudaSetDevice", cudaSetDevice(previous_)); }

Memory allocate(size_t bytes) {
  void* memory = nullptr;
  if (bytes > 0) check("cudaMalloc", cudaMalloc(&memory, bytes));
  return {memory, [](void* old) { check_in_destructor("cudaFree", cudaFree(old)); }};
}

Memory allocate_on(Stream stream, size_t bytes) {
  const int device = current_device();
  void* memory = nullptr;
  check("cudaMallocAsync", cudaMallocAsync(&memory, bytes, stream));
  return {memory, [stream, device](void* old) {
            // The default stream is the current device's, which may have changed.
            int previous = device;
            check_in_destructor("cudaGetDevice", cudaGetDevice(&previous));
            check_in_destructor("cudaSetDevice", cudaSetDevice(device));
            check_in_destructor("cudaFreeAsync", cudaFreeAsync(old, stream));
            check_in_destructor("cudaSetDevice", cudaSetDevice(previous));
          }};
}

void copy_bytes(void* to, const void* from, size_t bytes, Stream stream) {
  check("cudaMemcpyAsync", cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}

void fill_bytes(void* to, uint8_t value, size_t bytes, Stream stream) {
  check("cudaMemsetAsync", cudaMemsetAsync(to, value, bytes, stream));
}

void wait_for(Stream stream) { check("cudaStreamSynchronize", cudaStreamSynchronize(stream)); }

void wait_for_device() { check("cudaDeviceSynchronize", cudaDeviceSynchronize()); }

double device_seconds(Stream stream, const std::function<void()>& enqueue) {
  const auto start = make_event();
  const auto end = make_event();
  check("cudaEventRecord", cudaEventRecord(start.get(), stream));
  enqueue();
  check("cudaEventRecord", cudaEventRecord(end.get(), stream));
  check("cudaEventSynchronize", cudaEventSynchronize(end.get()));
  float milliseconds = 0;
  check("cudaEventElapsedTime", cudaEventElapsedTime(&milliseconds, start.get(), end.get()));
  return milliseconds / 1e3;
}

void launch_kernel(const void* kernel, const Grid& grid, const void* argument, Stream stream) {
  constexpr int kSharedBytesUnasked = 48 << 10;
  if (grid.blocks > INT32_MAX)
    throw std::runtime_error(fmt::format("{} blocks are more than a grid holds", grid.blocks));
  if (grid.shared_bytes > kSharedBytesUnasked) {
    check("cudaFuncSetAttribute",
          cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               grid.shared_bytes));
  }
  void* arguments[] = {const_cast<void*>(argument)};
  check("cudaLaunchKernel", cudaLaunchKernel(kernel, dim3(grid.blocks), dim3(grid.threads),
                                             arguments, grid.shared_bytes, stream));
}

}  // namespace opjury::ops::cuda
