#include "harness/targets/worker/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <utility>

#include "harness/targets/worker/python_messages.h"

namespace opjury::harness {

namespace {

constexpr Seconds kStartTimeout{120};
constexpr int64_t kRequestsBetweenLeakChecks = 512;

}  // namespace

Process::Process(const Launch& launch, const WorkerOptions& options, int arena)
    : launch_(launch), options_(options), arena_(arena) {
  check_system_call(fcntl(output_.get(), F_SETFL, O_APPEND) == 0, "capture a worker's output");
}

TargetInfo Process::start() {
  auto [ours, theirs] = FileDescriptor::socket_pair();
  socket_ = std::move(ours);
  const WorkerFiles files{options_.shows_output ? STDERR_FILENO : output_.get(), theirs.get(),
                          arena_};
  const bool is_python = launch_.python() != nullptr;
  if (is_python && !fork_server_) fork_server_.emplace(launch_, options_.is_timed);
  pid_ = is_python ? fork_server_->fork(files) : spawn_worker(launch_, files, options_.is_timed);
  theirs = FileDescriptor();

  const std::optional<Reply> trouble = wait_for_message(kStartTimeout);
  const std::optional<std::string> frame = trouble ? std::nullopt : receive_frame(socket_.get());
  std::optional<Greeting> greeting;
  if (frame) greeting = is_python ? python_greeting(*frame) : decode<Greeting>(*frame);
  if (greeting && greeting->error.empty()) return greeting->info;
  const std::string reason = greeting  ? greeting->error
                             : trouble ? trouble->message
                                       : describe_death().message;
  stop();
  throw BadInput(fmt::format("the target '{}' cannot start: {}", launch_.name, reason));
}

int Process::stop() {
  if (pid_ == 0) return 0;
  kill(-pid_, SIGKILL);
  requests_ = 0;
  const pid_t pid = std::exchange(pid_, 0);
  return fork_server_ ? fork_server_->wait_for_child() : wait_for(pid);
}

// A child of the target's may hold its socket open, so the end of that is not sign enough.
bool Process::has_exited() const {
  if (fork_server_) return fork_server_->child_has_exited();
  siginfo_t info{};
  return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

std::optional<Reply> Process::wait_for_message(Seconds timeout) {
  // Time is counted in ticks, so a suspended run does not wake up to a timeout.
  constexpr std::chrono::milliseconds kTick{10};
  pollfd readable{socket_.get(), POLLIN, 0};
  for (Seconds waited{0}; poll(&readable, 1, kTick.count()) <= 0;) {
    if (has_exited()) return describe_death();
    waited += kTick;
    std::optional<Reply> trouble;
    if (waited >= timeout)
      trouble = {Status::timed_out, fmt::format("no answer in {:g} s", timeout.count())};
    if (resident_bytes() > options_.memory_limit) {
      trouble = {Status::out_of_memory,
                 fmt::format("it took over {} MiB of memory", options_.memory_limit >> 20)};
    }
    const bool is_interrupted = options_.stop != nullptr && *options_.stop;
    if (trouble || is_interrupted) stop();
    if (is_interrupted) throw Interrupted{};
    if (trouble) return trouble;
  }
  return std::nullopt;
}

Reply Process::exchange(const std::string& request) {
  take_output();
  if (!send_frame(socket_.get(), request)) return describe_death();
  if (std::optional<Reply> trouble = wait_for_message(options_.timeout)) return *trouble;
  std::optional<std::string> frame = receive_frame(socket_.get());
  std::optional<Reply> reply;
  if (frame) reply = fork_server_ ? python_reply(*frame) : decode<Reply>(std::move(*frame));
  if (!reply) return describe_death();
  // A slow leak is no one case's fault, so it must not grow into a finding.
  const bool may_recycle = ++requests_ % kRequestsBetweenLeakChecks == 0 && !options_.is_timed;
  if (is_fatal(reply->status) || (may_recycle && resident_bytes() > options_.memory_limit / 2))
    stop();
  return std::move(*reply);
}

Reply Process::describe_death() {
  // An interpreter closes its socket on the way out, and its own status says more than the kill's.
  for (int waited = 0; waited < 1000 && !has_exited(); ++waited) usleep(500);
  const int status = stop();
  std::string message =
      WIFSIGNALED(status)
          ? fmt::format("it died of signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
          : fmt::format("it exited with status {}", WEXITSTATUS(status));
  const std::string output = take_output();
  if (!output.empty()) message += "\n" + output;
  // That is how the kernel ends a process when memory runs out.
  const bool was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  return {was_killed ? Status::out_of_memory : Status::crashed, message};
}

int64_t Process::resident_bytes() const {
  int64_t total = 0;
  int64_t resident = 0;
  int64_t shared = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid_)) >> total >> resident >> shared;
  return (resident - shared) * sysconf(_SC_PAGESIZE);
}

std::string Process::take_output() {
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
