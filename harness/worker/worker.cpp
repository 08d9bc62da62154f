#include "harness/worker/worker.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <utility>

#include "harness/worker/python_messages.h"
#include "harness/worker/spawn.h"

namespace opjury::harness {
namespace {

constexpr Seconds kStartTimeout{120};
constexpr int64_t kRequestsBetweenLeakChecks = 512;

// A child of the target's may hold its socket open, so the end of that is not sign enough.
bool has_exited(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

}  // namespace

Worker::Worker(Launch launch, const WorkerOptions& options)
    : launch_(std::move(launch)), options_(options) {
  check_system_call(fcntl(output_.get(), F_SETFL, O_APPEND) == 0, "capture a worker's output");
  start();
}

Worker::~Worker() { stop(); }

void Worker::start() {
  int ends[2];
  check_system_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0,
                    "connect to a worker");
  socket_ = FileDescriptor(ends[0]);
  const int output = options_.shows_output ? STDERR_FILENO : output_.get();
  pid_ = spawn_worker(launch_, {output, FileDescriptor(ends[1]).get(), arena_.fd()},
                      options_.is_timed);

  const std::optional<Reply> trouble = wait_for_message(kStartTimeout);
  const std::optional<std::string> frame = trouble ? std::nullopt : receive_frame(socket_.get());
  std::optional<Greeting> greeting;
  if (frame) greeting = is_python() ? python_greeting(*frame) : decode<Greeting>(*frame);
  if (greeting && greeting->error.empty()) {
    info_ = greeting->info;
    return;
  }
  const std::string reason = greeting  ? greeting->error
                             : trouble ? trouble->message
                                       : describe_death().message;
  stop();
  throw BadInput(fmt::format("the target '{}' cannot start: {}", name(), reason));
}

int Worker::stop() {
  int status = 0;
  if (pid_ == 0) return status;
  kill(-pid_, SIGKILL);
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  return status;
}

std::optional<Reply> Worker::wait_for_message(Seconds timeout) {
  // Time is counted in ticks, so a suspended run does not wake up to a timeout.
  constexpr std::chrono::milliseconds kTick{10};
  pollfd readable{socket_.get(), POLLIN, 0};
  for (Seconds waited{0}; poll(&readable, 1, kTick.count()) <= 0;) {
    if (has_exited(pid_)) return describe_death();
    waited += kTick;
    std::optional<Reply> trouble;
    if (waited >= timeout)
      trouble = {Status::timed_out, fmt::format("no answer in {:g} s", timeout.count())};
    if (resident_bytes() > options_.memory_limit) {
      trouble = {Status::crashed,
                 fmt::format("it took over {} MiB of memory", options_.memory_limit >> 20)};
    }
    const bool is_interrupted = options_.stop != nullptr && *options_.stop;
    if (trouble || is_interrupted) stop();
    if (is_interrupted) throw Interrupted{};
    if (trouble) return trouble;
  }
  return std::nullopt;
}

Reply Worker::ask(const Request& request) {
  if (options_.stop != nullptr && *options_.stop) throw Interrupted{};
  // A slow leak is no one case's fault, so it must not grow into a finding.
  const bool may_recycle = ++requests_ % kRequestsBetweenLeakChecks == 0 && !options_.is_timed;
  if (may_recycle && resident_bytes() > options_.memory_limit / 2) stop();
  if (pid_ == 0) start();
  take_output();
  if (!send_frame(socket_.get(), is_python() ? python_request(request, arena_) : encode(request)))
    return describe_death();
  if (std::optional<Reply> trouble = wait_for_message(options_.timeout)) return *trouble;
  std::optional<std::string> frame = receive_frame(socket_.get());
  std::optional<Reply> reply;
  if (frame) reply = is_python() ? python_reply(*frame) : decode<Reply>(std::move(*frame));
  if (!reply) return describe_death();
  if (reply->status == Status::crashed) stop();
  return std::move(*reply);
}

Reply Worker::describe_death() {
  // An interpreter closes its socket on the way out, and its own status says more than the kill's.
  for (int waited = 0; waited < 1000 && !has_exited(pid_); ++waited) usleep(500);
  const int status = stop();
  std::string message =
      WIFSIGNALED(status)
          ? fmt::format("it died of signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
          : fmt::format("it exited with status {}", WEXITSTATUS(status));
  const std::string output = take_output();
  if (!output.empty()) message += "\n" + output;
  return {Status::crashed, message};
}

int64_t Worker::resident_bytes() const {
  int64_t total = 0;
  int64_t resident = 0;
  int64_t shared = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid_)) >> total >> resident >> shared;
  return (resident - shared) * sysconf(_SC_PAGESIZE);
}

std::string Worker::take_output() {
  constexpr off_t kMostKept = 4000;
  const off_t size = lseek(output_.get(), 0, SEEK_END);
  if (size <= 0) return "";
  std::string tail(std::min(size, kMostKept), '\0');
  check_system_call(pread(output_.get(), tail.data(), tail.size(), size - std::ssize(tail)) >= 0 &&
                        ftruncate(output_.get(), 0) == 0,
                    "read a worker's output");
  return tail.erase(tail.find_last_not_of('\n') + 1);
}

}  // namespace opjury::harness
