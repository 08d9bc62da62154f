#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <optional>
#include <string>

#include "harness/targets/launch.h"
#include "harness/worker/arena.h"
#include "harness/worker/messages.h"

namespace opjury::harness {

using Seconds = std::chrono::duration<double>;

// Thrown out of a wait for a worker once the run has been told to stop.
struct Interrupted {};

struct WorkerOptions {
  Seconds timeout{10};
  int64_t memory_limit = int64_t{4} << 30;  // bytes that are resident, the arena aside
  // Threads may spin between calls, and memory is not dirtied. Only for benchmarks.
  bool is_timed = false;
  // A target's output goes to standard error, instead of into the message of a crash.
  bool shows_output = false;
  const std::atomic<bool>* stop = nullptr;
};

// A long-lived process that runs one target. It is started again after each crash, and is killed
// with the thread that started it, so only that thread may use it.
class Worker {
 public:
  // Throws BadInput if the target cannot start.
  Worker(Launch launch, const WorkerOptions& options);
  ~Worker();

  const std::string& name() const { return launch_.name; }
  bool is_oracle() const { return launch_.is_oracle; }
  bool is_python() const { return !launch_.script.empty(); }
  const TargetInfo& info() const { return info_; }
  Arena& arena() { return arena_; }
  Seconds timeout() const { return options_.timeout; }
  void set_timeout(Seconds timeout) { options_.timeout = timeout; }

  // A crash, a hang or too much memory is a reply like any other.
  Reply ask(const Request& request);

 private:
  void start();
  // Nothing once a message has come; else what went wrong.
  std::optional<Reply> wait_for_message(Seconds timeout);
  // Kills the process, and gives its wait status.
  int stop();
  Reply describe_death();
  int64_t resident_bytes() const;
  std::string take_output();

  Launch launch_;
  WorkerOptions options_;
  TargetInfo info_;
  Arena arena_{FileDescriptor::in_memory("opjury-arena")};
  FileDescriptor output_ = FileDescriptor::in_memory("opjury-output");
  FileDescriptor socket_;
  pid_t pid_ = 0;
  int64_t requests_ = 0;
};

}  // namespace opjury::harness
