#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "harness/runs/campaign/recorder.h"

namespace opjury::harness {

// Hands out case numbers to the jobs, and their outcomes to the recorder in the same order.
class CaseQueue {
 public:
  CaseQueue(int64_t first, int64_t end) : next_(first), taken_(first), end_(end) {}

  std::optional<int64_t> claim() {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [&] { return next_ >= end_ || next_ - taken_ < kMostPending; });
    if (next_ >= end_) return std::nullopt;
    in_hand_.try_emplace(next_);
    return next_++;
  }

  void deliver(int64_t number, Outcome outcome) {
    const std::lock_guard lock(mutex_);
    in_hand_.erase(number);
    outcome.number = number;
    pending_.emplace(number, std::move(outcome));
  }

  // The next outcome, if it has come. Throws what a job died of.
  std::optional<Outcome> take() {
    const std::lock_guard lock(mutex_);
    if (error_) std::rethrow_exception(error_);
    auto node = pending_.extract(taken_);
    if (!node) return std::nullopt;
    if (next_ - taken_++ >= kMostPending) has_room_.notify_all();
    return std::move(node.mapped());
  }

  // A case that a job has had for this long. Each is named once.
  std::optional<int64_t> lingering(Seconds age) {
    const std::lock_guard lock(mutex_);
    if (in_hand_.empty() || in_hand_.begin()->second.elapsed() < age) return std::nullopt;
    return in_hand_.extract(in_hand_.begin()).key();
  }

  // No more are handed out. Those in hand still count.
  void close(const std::exception_ptr& error = nullptr) {
    const std::lock_guard lock(mutex_);
    end_ = next_;
    if (!error_) error_ = error;
    has_room_.notify_all();
  }

  bool is_done() {
    const std::lock_guard lock(mutex_);
    return taken_ >= end_;
  }

 private:
  // How far the jobs may run ahead of the recorder, which bounds memory while it shrinks.
  static constexpr int64_t kMostPending = 8192;

  std::mutex mutex_;
  std::condition_variable has_room_;
  std::map<int64_t, Stopwatch> in_hand_;
  std::map<int64_t, Outcome> pending_;
  std::exception_ptr error_;
  int64_t next_;
  int64_t taken_;
  int64_t end_;
};

}  // namespace opjury::harness
