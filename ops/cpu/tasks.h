#pragma once

// Tasks for threads whose speeds may differ, as on a shared or a hybrid processor.

#include <atomic>
#include <functional>
#include <optional>
#include <span>

#include "ops/cpu/memory.h"

namespace opjury::ops::cpu {

// One thread's view. It takes its own share in order, which keeps its data in its own cache, and
// then helps with the others'.
class Tasks {
 public:
  struct alignas(kCacheLineBytes) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  Tasks(std::span<Share> shares, size_t own) : shares_(shares), own_(own) {}

  std::optional<int64_t> take();

 private:
  std::span<Share> shares_;
  size_t own_;
  size_t finished_ = 0;
};

// Enough tasks for each thread that a faster one can make up for a slower.
inline constexpr int64_t kTasksPerThread = 8;

// Calls `work` on each thread, which between them take every task in [0, count) once.
void share_tasks(int threads, int64_t count, const std::function<void(Tasks&)>& work);

}  // namespace opjury::ops::cpu
