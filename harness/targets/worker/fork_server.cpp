#include "harness/targets/worker/fork_server.h"

#include <poll.h>
#include <sys/socket.h>

#include <csignal>
#include <cstring>
#include <optional>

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

bool is_readable(int socket, int milliseconds) {
  pollfd readable{socket, POLLIN, 0};
  int ready = 0;
  while ((ready = poll(&readable, 1, milliseconds)) < 0 && errno == EINTR) {
  }
  return ready > 0;
}

std::optional<int> receive_number(int socket) {
  constexpr int kPatienceInMilliseconds = 120'000;
  int number = 0;
  const bool has_come = is_readable(socket, kPatienceInMilliseconds) &&
                        recv(socket, &number, sizeof number, MSG_WAITALL) == sizeof number;
  return has_come ? std::optional(number) : std::nullopt;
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
  kill(-pid_, SIGKILL);
  return wait_for(std::exchange(pid_, 0));
}

}  // namespace opjury::harness
