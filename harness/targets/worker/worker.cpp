#include "harness/targets/worker/worker.h"

#include <algorithm>

#include "harness/targets/worker/python_messages.h"

namespace opjury::harness {

Worker::Worker(Launch launch, const WorkerOptions& options)
    : launch_(std::move(launch)), options_(options) {
  start(*processes_.emplace_back(std::make_unique<Process>(launch_, options_, arena_.fd())));
  while (processes_.size() < info_.setups.size())
    processes_.push_back(std::make_unique<Process>(launch_, options_, arena_.fd()));
}

void Worker::start(Process& process) {
  constexpr Seconds kSlowStart{0.25};
  const Stopwatch watch;
  const TargetInfo info = process.start();
  // The quickest restart counts, since the machine may have been busy during the others.
  if (starts_ == 0) info_ = info;
  is_slow_to_start_ = watch.elapsed() > kSlowStart && (starts_ == 0 || is_slow_to_start_);
  ++starts_;
}

Reply Worker::ask(const Request& request) {
  if (options_.stop != nullptr && *options_.stop) throw Interrupted{};
  const size_t setup =
      std::ranges::find(info_.setups, request.execution.setup) - info_.setups.begin();
  Process& process = *processes_[setup < processes_.size() ? setup : 0];
  if (!process.is_running()) start(process);
  const Stopwatch watch;
  Reply reply = process.exchange(launch_.python() == nullptr ? encode(request)
                                                             : python_request(request, arena_));
  const Seconds wait = watch.elapsed();
  waited_ += wait;
  longest_wait_ = std::max(longest_wait_, wait);
  return reply;
}

void Worker::forget_calls() {
  for (const auto& process : processes_) {
    if (process->has_answered()) process->stop();
  }
}

}  // namespace opjury::harness
