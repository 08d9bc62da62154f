#include "harness/targets/worker/process.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <utility>

#include "harness/targets/worker/keeper.h"
#include "harness/targets/worker/python_messages.h"

namespace opjury::harness {

namespace {

constexpr Seconds kStartTimeout{120};
constexpr double kCompilingTimeouts = 60;
// A check takes as long as a quick call does.
constexpr Seconds kMemoryCheckPeriod{0.005};

}  // namespace

Process::Process(const Launch& launch, const WorkerOptions& options, int arena)
    : launch_(launch), options_(options), arena_(arena) {}

TargetInfo Process::start() {
  auto [ours, theirs] = FileDescriptor::socket_pair();
  socket_ = std::move(ours);
  const WorkerFiles files{options_.shows_output ? STDERR_FILENO : output_.fd(), theirs.get(),
                          arena_};
  const bool is_python = launch_.python() != nullptr;
  if (is_python && !fork_server_) fork_server_.emplace(launch_, options_.is_timed);
  if (!is_python) keeper_ = spawn_worker(launch_, files, options_.is_timed);
  if (is_python) pid_ = fork_server_->fork(files);
  theirs = FileDescriptor();
  if (!is_python) pid_ = receive_number(socket_.get()).value_or(keeper_);

  const std::optional<Reply> trouble = wait_for_message(kStartTimeout);
  const std::optional<std::string> frame =
      trouble ? std::nullopt : receive_frame(socket_.get(), is_python);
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
  has_answered_ = false;
  const pid_t pid = std::exchange(pid_, 0);
  if (fork_server_) {
    kill(-pid, SIGKILL);
    return fork_server_->wait_for_child();
  }
  kill(keeper_, kEndWorker);
  return wait_for(keeper_);
}

// A child of the target's may hold its socket open, so the end of that is not sign enough.
bool Process::has_exited() const {
  if (fork_server_) return fork_server_->child_has_exited();
  siginfo_t info{};
  return waitid(P_PID, keeper_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

std::optional<Reply> Process::wait_for_message(Seconds timeout) {
  // Time is counted in ticks, so a suspended run does not wake up to a timeout.
  constexpr std::chrono::milliseconds kTick{10};
  pollfd readable{socket_.get(), POLLIN, 0};
  for (Seconds waited{0}; poll(&readable, 1, kTick.count()) <= 0;) {
    if (has_exited()) return describe_death();
    waited += kTick;
    std::optional<Reply> trouble = check_memory();
    if (!trouble && waited >= timeout)
      trouble = {Status::timed_out, fmt::format("no answer in {:g} s", timeout.count())};
    if (trouble) {
      stop();
      return trouble;
    }
    try {
      options_.check_if_over(waited);
    } catch (const Interrupted&) {
      stop();
      throw;
    }
  }
  return std::nullopt;
}

Reply Process::exchange(const std::string& request) {
  output_.take();
  if (!send_frame(socket_.get(), request)) return describe_death();
  std::optional<std::string> frame;
  for (const Stopwatch watch; !frame || is_compiling_note(*frame);) {
    if (frame && watch.elapsed() > kCompilingTimeouts * options_.timeout) {
      stop();
      return {Status::timed_out,
              fmt::format("it was still compiling, or waiting for a process, after {:g} s",
                          kCompilingTimeouts * options_.timeout.count())};
    }
    if (std::optional<Reply> trouble = wait_for_message(options_.timeout)) return *trouble;
    frame = receive_frame(socket_.get(), fork_server_.has_value());
    if (!frame) break;
  }
  std::optional<Reply> reply;
  if (frame) reply = fork_server_ ? python_reply(*frame) : decode<Reply>(std::move(*frame));
  if (!reply) return describe_death();
  has_answered_ = true;
  // Near the limit every call is checked, so that the call that passes it is the one blamed.
  const bool is_due = is_near_memory_limit_ || since_memory_check_.elapsed() > kMemoryCheckPeriod;
  if (is_due && !is_fatal(reply->status)) {
    if (std::optional<Reply> excess = check_memory()) reply = std::move(excess);
  }
  if (is_fatal(reply->status)) stop();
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
  const std::string output = output_.take();
  if (!output.empty()) message += "\n" + output;
  // That is how the kernel ends a process when memory runs out.
  const bool was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  return {was_killed ? Status::out_of_memory : Status::crashed, message};
}

std::optional<Reply> Process::check_memory() {
  int64_t total = 0;
  int64_t resident = 0;
  int64_t shared = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid_)) >> total >> resident >> shared;
  const int64_t bytes = (resident - shared) * sysconf(_SC_PAGESIZE);
  since_memory_check_.lap();
  is_near_memory_limit_ = bytes > options_.memory_limit / 2;
  if (bytes <= options_.memory_limit) return std::nullopt;
  return Reply{Status::out_of_memory,
               fmt::format("{} {} MiB of memory", kOverMemoryLimit, options_.memory_limit >> 20)};
}

}  // namespace opjury::harness
