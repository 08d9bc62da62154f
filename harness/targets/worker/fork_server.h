#pragma once

#include "harness/support/posix.h"
#include "harness/targets/worker/spawn.h"

namespace opjury::harness {

// An interpreter that has imported NumPy, and forks a worker on request, one at a time. Shrinking a
// crash or a history starts hundreds of workers, and this makes each some 30 times cheaper. It is
// also their keeper.
class ForkServer {
 public:
  // `launch` outlives it.
  ForkServer(const Launch& launch, bool is_timed) : launch_(launch), is_timed_(is_timed) {}
  ForkServer(const ForkServer&) = delete;
  ForkServer& operator=(const ForkServer&) = delete;
  ~ForkServer() { shut_down(); }

  // Gives the worker, which leads a process group. An interpreter that fails stands in for its
  // worker, so that the caller reports its end as it would any other.
  pid_t fork(const WorkerFiles& files);

  bool child_has_exited() const;
  // Gives the wait status.
  int wait_for_child();

 private:
  int shut_down();

  const Launch& launch_;
  bool is_timed_;
  FileDescriptor control_;
  pid_t pid_ = 0;
};

}  // namespace opjury::harness
