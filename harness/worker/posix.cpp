#include "harness/worker/posix.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace opjury::harness {

void check_system_call(bool succeeded, const char* action) {
  if (!succeeded)
    throw std::system_error(errno, std::generic_category(), std::string("cannot ") + action);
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
