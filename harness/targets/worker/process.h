#pragma once

#include <sys/types.h>

#include <atomic>
#include <optional>
#include <string>

#include "harness/support/stopwatch.h"
#include "harness/targets/worker/fork_server.h"
#include "harness/targets/worker/messages.h"
#include "harness/targets/worker/output_tail.h"

namespace opjury::harness {

// Thrown out of a wait for a worker once the run has been told to stop.
struct Interrupted {};
// The same once its deadline has passed.
struct OutOfTime : Interrupted {
  // How long the target had then kept silent on a call.
  Seconds silence{0};
};

struct WorkerOptions {
  Seconds timeout{10};
  int64_t memory_limit = int64_t{4} << 30;  // bytes that are resident, the arena aside
  // Threads may spin between calls, and memory is not dirtied. Only for benchmarks.
  bool is_timed = false;
  // A target's output goes to standard error, instead of into the message of a crash.
  bool shows_output = false;
  const std::atomic<bool>* stop = nullptr;
  Deadline deadline{};

  // Throws either of those.
  void check_if_over(Seconds silence = {}) const {
    if (stop != nullptr && *stop) throw Interrupted{};
    if (deadline.has_passed()) throw OutOfTime{{}, silence};
  }
};

// The life of one process that runs a target: its start, its answers, and how it ended.
class Process {
 public:
  // The first two outlive it.
  Process(const Launch& launch, const WorkerOptions& options, int arena);
  ~Process() { stop(); }

  bool is_running() const { return pid_ != 0; }
  bool has_answered() const { return has_answered_; }

  // Throws BadInput if the target cannot start.
  TargetInfo start();
  // Kills the process, and gives its wait status.
  int stop();

  // Sends an encoded request. After a crash or a hang, the process no longer runs.
  Reply exchange(const std::string& request);

 private:
  bool has_exited() const;
  // Nothing once a message has come; else what went wrong.
  std::optional<Reply> wait_for_message(Seconds timeout);
  Reply describe_death();
  // Nothing while the process is within its limit.
  std::optional<Reply> check_memory();

  const Launch& launch_;
  const WorkerOptions& options_;
  int arena_;
  OutputTail output_;
  FileDescriptor socket_;
  std::optional<ForkServer> fork_server_;  // of a Python target
  pid_t pid_ = 0;                          // runs the target
  pid_t keeper_ = 0;                       // of a native target
  bool has_answered_ = false;
  Stopwatch since_memory_check_;
  bool is_near_memory_limit_ = false;
};

}  // namespace opjury::harness
