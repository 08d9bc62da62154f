#include "ops/cpu/tasks.h"

#include <vector>

#include "ops/cpu/machine.h"

namespace opjury::ops::cpu {

std::optional<int64_t> Tasks::take() {
  for (; finished_ < shares_.size(); ++finished_) {
    Share& share = shares_[(own_ + finished_) % shares_.size()];
    const int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
    if (task < share.end) return task;
  }
  return std::nullopt;
}

void share_tasks(int threads, int64_t count, const std::function<void(Tasks&)>& work) {
  if (threads == 1 || count <= 1) {
    Tasks::Share all{0, count};
    Tasks tasks({&all, 1}, 0);
    return work(tasks);
  }
  std::vector<Tasks::Share> shares(std::min<int64_t>(threads, count));
  for (int64_t i = 0; i < std::ssize(shares); ++i) {
    const Range range = share_of(count, i, std::ssize(shares));
    shares[i].next = range.begin;
    shares[i].end = range.end;
  }
  parallel_for(threads, std::ssize(shares), [&](Range own) {
    Tasks tasks(shares, own.begin);
    work(tasks);
  });
}

}  // namespace opjury::ops::cpu
