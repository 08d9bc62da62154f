#include "harness/targets/builtin/gpu_target.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "harness/support/posix.h"
#include "harness/targets/worker/arena.h"
#include "ops/cuda/runtime.h"

namespace opjury::harness {
namespace {

// Also the alignment that cudaMalloc gives.
constexpr size_t kWorkspaceCanaryBytes = 256;
constexpr uint8_t kWorkspacePoison = 0xFF;

bool succeeds_in_child(const std::function<void()>& attempt) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      attempt();
    } catch (const std::exception&) {
      _exit(1);
    }
    _exit(0);
  }
  return child > 0 && wait_for(child) == 0;
}

// Benchmarks that run side by side take turns on the device, by a lock on the program's file.
FileDescriptor wait_for_turn() {
  FileDescriptor program(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
  check_system_call(flock(program.get(), LOCK_EX) == 0, "wait for a turn on the GPU");
  return program;
}

}  // namespace

bool has_gpu() {
  // The second is the driver's file under WSL.
  static const bool answers =
      (access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0) &&
      succeeds_in_child([] { ops::cuda::describe_device(0); });
  return answers;
}

// A cuDNN that loads may still lack its engines, or be for another CUDA.
bool has_cudnn() {
  static const bool starts = has_gpu() && succeeds_in_child([] { make_cudnn_oracle(); });
  return starts;
}

DeviceMemory::Mirrored::Mirrored(const Tensor& tensor)
    : host(tensor), mirror({tensor.bytes(), static_cast<size_t>(span_bytes(tensor.spec()))}) {}

Tensor DeviceMemory::mirror(const Tensor& host) {
  // Inputs in one buffer have one mirror.
  const auto same = std::ranges::find_if(mirrors_, [&](const Mirrored& earlier) {
    return earlier.host.bytes() == host.bytes() &&
           span_bytes(earlier.host.spec()) == span_bytes(host.spec());
  });
  const Mirrored& mirrored = same != mirrors_.end() ? *same : mirrors_.emplace_back(host);
  return Tensor::view(Device::cuda(), host.dtype(), mirrored.mirror.data(), host.shape(),
                      host.strides());
}

Tensor DeviceMemory::on_host(const Tensor& view) const {
  for (const auto& [host, mirror] : mirrors_) {
    if (mirror.data() == view.bytes()) return host.as_strided(view.shape(), view.strides());
  }
  throw MalformedAnswer("an output in memory that it was not given");
}

std::shared_ptr<void> DeviceMemory::workspace(size_t bytes) {
  auto found = std::ranges::find_if(workspaces_, [&](const Workspace& old) {
    return old.bytes == bytes && old.memory.use_count() == 1;
  });
  if (found == workspaces_.end()) {
    const size_t whole = bytes + 2 * kWorkspaceCanaryBytes;
    found = workspaces_.insert(found, {ops::cuda::allocate(whole), bytes});
    ops::cuda::fill_bytes(found->memory.get(), kWorkspacePoison, whole, nullptr);
  }
  return {found->memory, static_cast<std::byte*>(found->memory.get()) + kWorkspaceCanaryBytes};
}

void DeviceMemory::finish() {
  ops::cuda::wait_for_device();
  for (const auto& [memory, bytes] : workspaces_) {
    for (size_t start : {size_t{0}, kWorkspaceCanaryBytes + bytes}) {
      std::vector<uint8_t> zone(kWorkspaceCanaryBytes);
      ops::cuda::copy_bytes(zone.data(), static_cast<std::byte*>(memory.get()) + start, zone.size(),
                            nullptr);
      ops::cuda::wait_for_device();
      if (std::ranges::count(zone, kWorkspacePoison) != std::ssize(zone))
        throw std::runtime_error("it wrote outside a workspace in CUDA memory");
    }
  }
  for (Mirrored& mirrored : mirrors_) mirrored.mirror.copy_back();
}

GpuTarget::GpuTarget() {
  try {
    device_name_ = ops::cuda::describe_device(0);
  } catch (const std::runtime_error& error) {
    throw BadInput(error.what());
  }
  open_cuda_device();
}

double GpuTarget::time(const std::function<void()>& prepared) {
  constexpr int kCalls = 4;
  const FileDescriptor turn = wait_for_turn();
  is_timing_ = true;
  // The device is busy with this one while the others are queued, so it does not wait for the host.
  prepared();
  const double seconds = ops::cuda::device_seconds(nullptr, [&] {
    for (int i = 0; i < kCalls; ++i) prepared();
  });
  is_timing_ = false;
  return seconds / kCalls;
}

std::function<void()> GpuTarget::repeatable(std::function<void()> enqueue,
                                            std::function<void()> collect) {
  return [this, enqueue = std::move(enqueue), collect = std::move(collect),
          is_first = true]() mutable {
    if (is_timing_) return enqueue();
    {
      const FileDescriptor turn = wait_for_turn();
      enqueue();
      ops::cuda::wait_for_device();
    }
    if (std::exchange(is_first, false)) collect();
  };
}

}  // namespace opjury::harness
