#include "harness/targets/worker/fork_server.h"

#include <sys/socket.h>

#include <csignal>
#include <cstring>
#include <optional>

#include "harness/targets/worker/keeper.h"
#include "harness/targets/worker/messages.h"

namespace opjury::harness {

namespace {

template <size_t kCount>
void send_descriptors(int socket, char byte, const int (&fds)[kCount]) {
  iovec body{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof fds)]{};
  msghdr message{
      .msg_iov = &body, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  *header = {.cmsg_len = CMSG_LEN(sizeof fds), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), fds, sizeof fds);
  // A failure shows as the lack of an answer.
  sendmsg(socket, &message, MSG_NOSIGNAL);
}

}  // namespace

pid_t ForkServer::fork(const WorkerFiles& files) {
  if (pid_ == 0) {
    auto [ours, theirs] = FileDescriptor::socket_pair();
    control_ = std::move(ours);
    const PythonTarget& python = *launch_.python();
    if (python.host) {
      send_descriptors(*python.host, python.script.front(),
                       {files.output, theirs.get(), files.arena});
      theirs = FileDescriptor();
      pid_ = receive_number(control_.get()).value_or(0);
      if (pid_ <= 0) throw BadInput("the process that starts the workers has ended");
    } else {
      pid_ = spawn_worker(launch_, {files.output, theirs.get(), files.arena}, is_timed_);
    }
  }
  send_descriptors(control_.get(), 0, {files.socket});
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
  const pid_t pid = std::exchange(pid_, 0);
  // A host reaps its own.
  return launch_.python()->host ? 0 : wait_for(pid);
}

}  // namespace opjury::harness
