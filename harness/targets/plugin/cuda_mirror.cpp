#include "harness/targets/plugin/cuda_mirror.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>

#include "harness/case/case.h"
#include "ops/error.h"

namespace opjury::harness {
namespace {

constexpr size_t kCanaryBytes = 512;
constexpr size_t kDeviceAlignment = 256;
constexpr std::byte kCanary{0xFF};  // a NaN in every float dtype

void* cuda_driver() {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr)
    throw BadInput("it asks for CUDA memory, and this machine has no CUDA driver (libcuda.so.1)");
  return library;
}

// The driver's status, which is 0 for success.
template <class... Arguments>
int try_driver(const char* function, Arguments... arguments) {
  constexpr int kNotFound = 500;
  const auto call = reinterpret_cast<int (*)(Arguments...)>(dlsym(cuda_driver(), function));
  return call != nullptr ? call(arguments...) : kNotFound;
}

template <class... Arguments>
void call_driver(const char* function, Arguments... arguments) {
  constexpr int kOutOfMemory = 2;
  const int status = try_driver(function, arguments...);
  if (status == 0) return;
  const char* name = "an unknown error";
  try_driver("cuGetErrorName", status, &name);
  const std::string message =
      fmt::format("{} gave {} ({})", function, name != nullptr ? name : "an error", status);
  if (status == kOutOfMemory) throw Unsupported(message);
  throw std::runtime_error(message);
}

}  // namespace

void open_cuda_device() {
  int device = 0;
  void* context = nullptr;
  call_driver("cuInit", 0U);
  call_driver("cuDeviceGet", &device, 0);
  call_driver("cuDevicePrimaryCtxRetain", &context, device);
  call_driver("cuCtxSetCurrent", context);
}

void synchronize_cuda() { call_driver("cuCtxSynchronize"); }

CudaMirror::CudaMirror(std::span<std::byte> host)
    : host_(host),
      lead_(kCanaryBytes + reinterpret_cast<uintptr_t>(host.data()) % kDeviceAlignment),
      image_(lead_ + host.size() + kCanaryBytes, kCanary) {
  std::ranges::copy(host, &image_[lead_]);
  call_driver("cuMemAlloc_v2", &address_, image_.size());
  call_driver("cuMemcpyHtoD_v2", address_, image_.data(), image_.size());
  // The copy may still be on its way, and the plugin's stream need not wait for it.
  synchronize_cuda();
}

CudaMirror::~CudaMirror() { try_driver("cuMemFree_v2", address_); }

void* CudaMirror::data() const {
  return reinterpret_cast<void*>(address_ + lead_);  // NOLINT(performance-no-int-to-ptr)
}

void CudaMirror::copy_back() {
  call_driver("cuMemcpyDtoH_v2", image_.data(), address_, image_.size());
  const std::span image(image_);
  for (const auto& zone : {image.first(lead_), image.last(kCanaryBytes)}) {
    if (std::ranges::count(zone, kCanary) != std::ssize(zone)) {
      throw std::runtime_error("it wrote outside a tensor in CUDA memory");
    }
  }
  std::ranges::copy(image.subspan(lead_, host_.size()), host_.begin());
}

}  // namespace opjury::harness
