#pragma once

// Copies of host tensors in CUDA memory, for plugins that ask for it. The driver is loaded only
// then, so opjury itself needs no CUDA.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace opjury::harness {

// Loads the driver and makes device 0's primary context current. Throws BadInput if it cannot.
void open_cuda_device();

// Waits for the device, and throws std::runtime_error for any error that a kernel left.
void synchronize_cuda();

// A device copy of some host bytes, at the same alignment, between two zones of canaries.
class CudaMirror {
 public:
  explicit CudaMirror(std::span<std::byte> host);
  CudaMirror(const CudaMirror&) = delete;
  CudaMirror& operator=(const CudaMirror&) = delete;
  ~CudaMirror();

  void* data() const;

  // Throws std::runtime_error if a canary has changed.
  void copy_back();

 private:
  std::span<std::byte> host_;
  size_t lead_;
  std::vector<std::byte> image_;
  uint64_t address_ = 0;
};

}  // namespace opjury::harness
