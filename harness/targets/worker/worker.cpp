#include "harness/targets/worker/worker.h"

#include <algorithm>

#include "harness/operators/resolution.h"
#include "harness/targets/worker/fault_report.h"
#include "harness/targets/worker/python_messages.h"
#include "ops/text.h"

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
  // A ready-made target is a Python file too, but not one to edit.
  info_.is_declared &= !is_python() || launch_.name == launch_.python()->script;
  is_slow_to_start_ = watch.elapsed() > kSlowStart && (starts_ == 0 || is_slow_to_start_);
  ++starts_;
}

Reply Worker::ask(const Request& request) {
  options_.check_if_over();
  if (!info_.takes_resolved_attributes || request.action == Action::time) return exchange(request);
  Request resolved = request;
  Resolution resolution;
  try {
    resolution = resolve_attributes(request.call, outputs_to_resolve(request.call),
                                    info_.scope.invalid_calls);
  } catch (const Unsupported& error) {
    return {Status::unsupported, error.what()};
  }
  resolved.call.attrs = std::move(resolution.values);
  Reply reply = exchange(resolved);
  if (!reply.rewriting.empty()) resolution.rewritings.push_back(reply.rewriting);
  reply.rewriting = join(resolution.rewritings, "; ");
  return reply;
}

Reply Worker::exchange(const Request& request) {
  const size_t setup =
      std::ranges::find(info_.setups, request.execution.setup) - info_.setups.begin();
  Process& process = *processes_[setup < processes_.size() ? setup : 0];
  if (!process.is_running()) start(process);
  const Stopwatch watch;
  Reply reply = process.exchange(launch_.python() == nullptr
                                     ? encode(request)
                                     : python_request(request, arena_, options_.timeout));
  const Seconds wait = watch.elapsed();
  waited_ += wait;
  longest_wait_ = std::max(longest_wait_, wait);
  interpreted_steps_ = reply.interpreted_steps;
  if (reply.status == Status::crashed) explain_crash(request, arena_, reply);
  return reply;
}

void Worker::forget_calls() {
  for (const auto& process : processes_) {
    if (process->has_answered()) process->stop();
  }
}

}  // namespace opjury::harness
