#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "harness/targets/worker/connection.h"
#include "harness/targets/worker/process.h"

namespace opjury::harness {

// One target, in a long-lived process for each of its set-ups. A process is started again after
// each crash, and is killed with the thread that started it, so only that thread may use it.
class Worker final : public Connection {
 public:
  // Throws BadInput if the target cannot start.
  Worker(Launch launch, const WorkerOptions& options);

  const std::string& name() const { return launch_.name; }
  bool is_oracle() const override { return launch_.is_oracle; }
  bool takes_sequences() const override { return launch_.python() == nullptr; }
  const TargetInfo& info() const override { return info_; }
  Arena& arena() override { return arena_; }
  Seconds timeout() const { return options_.timeout; }
  void set_timeout(Seconds timeout) { options_.timeout = timeout; }
  void set_deadline(Deadline deadline) { options_.deadline = deadline; }
  // Only the harness learns of it, so this serves to see what another contract would explain.
  void assume_contract(Contract contract) { info_.contract = std::move(contract); }
  bool is_python() const { return launch_.python() != nullptr; }

  // A crash, a hang or too much memory is a reply like any other.
  Reply ask(const Request& request) override;

  // The next request meets a target that has seen no call.
  void forget_calls();

  // How many processes have been started, and whether one takes long enough to ration them.
  int64_t starts() const { return starts_; }
  bool is_slow_to_start() const { return is_slow_to_start_; }
  // All the time spent waiting for answers.
  Seconds waited() const { return waited_; }
  // The longest wait for one answer since this was last called.
  Seconds take_longest_wait() { return std::exchange(longest_wait_, {}); }
  // Those of the last reply.
  int64_t interpreted_steps() const { return interpreted_steps_; }

 private:
  void start(Process& process);
  Reply exchange(const Request& request);

  Launch launch_;
  WorkerOptions options_;
  TargetInfo info_;
  Arena arena_{FileDescriptor::in_memory("opjury-arena")};
  std::vector<std::unique_ptr<Process>> processes_;  // by set-up
  int64_t starts_ = 0;
  bool is_slow_to_start_ = false;
  Seconds waited_{0};
  Seconds longest_wait_{0};
  int64_t interpreted_steps_ = 0;
};

// Gives a worker another timeout for a while.
class TimeoutScope {
 public:
  TimeoutScope(Worker& worker, Seconds timeout) : worker_(worker), usual_(worker.timeout()) {
    worker.set_timeout(timeout);
  }
  ~TimeoutScope() { worker_.set_timeout(usual_); }
  TimeoutScope(const TimeoutScope&) = delete;
  TimeoutScope& operator=(const TimeoutScope&) = delete;

 private:
  Worker& worker_;
  Seconds usual_;
};

}  // namespace opjury::harness
