#include "harness/targets/worker/fork_server.h"

#include <sys/socket.h>

#include <csignal>
#include <cstring>
#include <optional>

#include "harness/targets/worker/keeper.h"
#include "harness/targets/worker/messages.h"

namespace opjury::harness {

namespace {

void send_descriptor(int socket, int fd) {
  char byte = 0;
  iovec body{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof fd)]{};
  msghdr message{
      .msg_iov = &body, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  *header = {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
  // A failure shows as the lack of an answer.
  sendmsg(socket, &message, MSG_NOSIGNAL);
}

}  // namespace

pid_t ForkServer::fork(const WorkerFiles& files) {
  if (pid_ == 0) {
    auto [ours, theirs] = FileDescriptor::socket_pair();
    control_ = std::move(ours);
    pid_ = spawn_worker(launch_, {files.output, theirs.get(), files.arena}, is_timed_);
  }
  send_descriptor(control_.get(), files.socket);
  return receive_number(control_.get()).value_or(pid_);
}

bool ForkServer::child_has_exited() const { return is_readable(control_.get(), 0); }

int ForkServer::wait_for_child() {
  const std::optional<int> status = receive_number(control_.get());
  return status ? *status : shut_down();
}

int ForkServer::shut_down() {
  if (pid_ == 0) return 0;
  // Python misses a signal that comes just before it blocks on the socket.
  shutdown(control_.get(), SHUT_RDWR);
  kill(-pid_, kEndWorker);
  return wait_for(std::exchange(pid_, 0));
}

}  // namespace opjury::harness
