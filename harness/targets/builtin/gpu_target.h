#pragma once

// The targets that run on CUDA device 0, and what they share.

#include <list>

#include "harness/targets/plugin/cuda_mirror.h"
#include "harness/targets/target.h"

namespace opjury::harness {

std::unique_ptr<Target> make_cuda_target();
std::unique_ptr<Target> make_cudnn_target();
std::unique_ptr<Target> make_cudnn_oracle();

// Neither initialises CUDA in this process, whose forks could then not use it.
bool has_gpu();
bool has_cudnn();

// One call's memory on the device. All of it lies between canaries.
class DeviceMemory {
 public:
  // The device's copy of a host tensor's memory, gaps and poison included.
  Tensor mirror(const Tensor& host);
  // The host's side of a view that starts where a mirrored tensor does.
  Tensor on_host(const Tensor& view) const;

  // It starts as NaNs. Once released it is given out again, so that timed runs allocate nothing.
  std::shared_ptr<void> workspace(size_t bytes);

  // Waits for the device and copies every mirror back. Throws std::runtime_error for an error
  // that a kernel left, or a changed canary; that is a crash, so the worker is replaced.
  void finish();

 private:
  struct Mirrored {
    explicit Mirrored(const Tensor& tensor);
    Tensor host;
    CudaMirror mirror;
  };
  struct Workspace {
    std::shared_ptr<void> memory;
    size_t bytes;
  };

  std::list<Mirrored> mirrors_;
  std::vector<Workspace> workspaces_;
};

class GpuTarget : public Target {
 public:
  // Between two events on the device.
  double time(const std::function<void()>& prepared) final;

 protected:
  // Throws BadInput, with the reason, where there is no GPU to run on.
  GpuTarget();

  const std::string& device_name() const { return device_name_; }

  // What `prepare` gives. Only its first run is judged, so only that one calls `collect`.
  std::function<void()> repeatable(std::function<void()> enqueue, std::function<void()> collect);

 private:
  std::string device_name_;
  bool is_timing_ = false;
};

}  // namespace opjury::harness
