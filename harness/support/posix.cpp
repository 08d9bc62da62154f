#include "harness/support/posix.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace opjury::harness {

void check_system_call(bool succeeded, const char* action) {
  if (!succeeded)
    throw std::system_error(errno, std::generic_category(), std::string("cannot ") + action);
}

void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

std::pair<FileDescriptor, FileDescriptor> FileDescriptor::socket_pair() {
  int ends[2];
  check_system_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0,
                    "connect to a worker");
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

FileDescriptor::~FileDescriptor() {
  if (fd_ >= 0) close(fd_);
}

FileDescriptor FileDescriptor::in_memory(const char* name) {
  FileDescriptor file(memfd_create(name, MFD_CLOEXEC));
  check_system_call(file.get() >= 0, "create shared memory");
  return file;
}

}  // namespace opjury::harness
