#pragma once

#include <sys/types.h>

#include <utility>

namespace opjury::harness {

// Throws std::system_error, with errno, unless `succeeded`.
void check_system_call(bool succeeded, const char* action);

// Gives a child's wait status, once it has ended.
int wait_for(pid_t child);

// For work that takes and frees large blocks all the time, which glibc would else map afresh.
void keep_freed_memory();

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();

  // An empty file in memory, closed on exec.
  static FileDescriptor in_memory(const char* name);

  // Two connected ends, closed on exec.
  static std::pair<FileDescriptor, FileDescriptor> socket_pair();

  int get() const { return fd_; }

 private:
  int fd_ = -1;
};

}  // namespace opjury::harness
