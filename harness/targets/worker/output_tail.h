#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "harness/support/posix.h"

namespace opjury::harness {

// A pipe that keeps only the end of what is written to it. A thread of its own empties it, since
// a target may print at any time.
class OutputTail {
 public:
  OutputTail();
  ~OutputTail();

  // The end to write to.
  int fd() const { return write_end_.get(); }
  // The end of what has come since the last time.
  std::string take();

 private:
  // The caller holds the lock.
  void read_waiting();
  void read_until_closed();

  FileDescriptor read_end_;
  FileDescriptor write_end_;
  std::mutex mutex_;
  std::string tail_;
  bool is_closed_ = false;
  std::thread reader_;
};

}  // namespace opjury::harness
