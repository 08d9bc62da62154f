#include "harness/targets/worker/output_tail.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

namespace opjury::harness {

OutputTail::OutputTail() {
  int ends[2];
  check_system_call(pipe2(ends, O_CLOEXEC) == 0, "capture a worker's output");
  read_end_ = FileDescriptor(ends[0]);
  write_end_ = FileDescriptor(ends[1]);
  reader_ = std::thread([this] { read_until_closed(); });
}

OutputTail::~OutputTail() {
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    read_waiting();
    // This wakes the reader. Closing would not, while a forked worker has a copy of the pipe.
    std::ignore = write(fd(), "\n", 1);
  }
  reader_.join();
}

std::string OutputTail::take() {
  const std::lock_guard lock(mutex_);
  read_waiting();
  tail_.erase(tail_.find_last_not_of('\n') + 1);
  return std::exchange(tail_, {});
}

void OutputTail::read_waiting() {
  constexpr size_t kMostKept = 4000;
  int waiting = 0;
  if (ioctl(read_end_.get(), FIONREAD, &waiting) != 0 || waiting == 0) return;
  const size_t kept = tail_.size();
  tail_.resize(kept + waiting);
  tail_.resize(kept + std::max<ssize_t>(read(read_end_.get(), &tail_[kept], waiting), 0));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kMostKept));
}

void OutputTail::read_until_closed() {
  for (pollfd readable{read_end_.get(), POLLIN, 0};;) {
    poll(&readable, 1, -1);
    const std::lock_guard lock(mutex_);
    if (is_closed_) return;
    read_waiting();
  }
}

}  // namespace opjury::harness
