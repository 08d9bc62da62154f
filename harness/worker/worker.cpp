#include "harness/worker/worker.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <utility>

#include "harness/worker/serve.h"

namespace opjury::harness {
namespace {

constexpr Seconds kStartTimeout{120};
constexpr int64_t kRequestsBetweenLeakChecks = 512;

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> worker_environment(bool is_timed) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable)
    variables.emplace_back(*variable);
  if (is_timed) return variables;
  // Every core has a job, so a spinning thread only delays another. Fresh zero pages would hide a
  // read of memory that was never written: 128 has glibc fill new blocks with 0x7F.
  for (const auto& [name, value] :
       {std::pair("OMP_WAIT_POLICY", "passive"), {"MALLOC_PERTURB_", "128"}}) {
    if (std::getenv(name) == nullptr) variables.push_back(fmt::format("{}={}", name, value));
  }
  return variables;
}

}  // namespace

Worker::Worker(std::string target, bool is_oracle, const WorkerOptions& options)
    : target_(std::move(target)), is_oracle_(is_oracle), options_(options) {
  check_system_call(fcntl(output_.get(), F_SETFL, O_APPEND) == 0, "capture a worker's output");
  start();
}

Worker::~Worker() { stop(); }

void Worker::spawn(int socket) {
  // Copies above the numbers that they will take, so that no dup2 overwrites another's source.
  const auto raised = [](int fd) {
    return FileDescriptor(fcntl(fd, F_DUPFD_CLOEXEC, kWorkerArena + 1));
  };
  const FileDescriptor output = raised(options_.shows_output ? STDERR_FILENO : output_.get());
  const FileDescriptor channel = raised(socket);
  const FileDescriptor arena = raised(arena_.fd());
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, output.get(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, channel.get(), kWorkerSocket);
  posix_spawn_file_actions_adddup2(&files, arena.get(), kWorkerArena);
  // In a process group of its own, Ctrl-C does not reach it and look like a crash.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::vector<std::string> arguments{"opjury", kWorkerCommand, is_oracle_ ? "oracle" : "target",
                                     target_};
  std::vector<std::string> environment = worker_environment(options_.is_timed);
  const int error = posix_spawn(&pid_, "/proc/self/exe", &files, &attributes,
                                c_strings(arguments).data(), c_strings(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  errno = error;
  check_system_call(error == 0, "start a worker");
}

void Worker::start() {
  int ends[2];
  check_system_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0,
                    "connect to a worker");
  socket_ = FileDescriptor(ends[0]);
  spawn(FileDescriptor(ends[1]).get());

  std::optional<Reply> trouble = wait_for_message(kStartTimeout);
  const std::optional<Greeting> greeting =
      trouble ? std::nullopt : receive_message<Greeting>(socket_.get());
  if (greeting && greeting->error.empty()) {
    info_ = greeting->info;
    return;
  }
  const std::string reason = greeting  ? greeting->error
                             : trouble ? trouble->message
                                       : describe_death().message;
  stop();
  throw BadInput(fmt::format("the target '{}' cannot start: {}", target_, reason));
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
  if (!send_message(socket_.get(), request)) return describe_death();
  if (std::optional<Reply> trouble = wait_for_message(options_.timeout)) return *trouble;
  std::optional<Reply> reply = receive_message<Reply>(socket_.get());
  if (!reply) return describe_death();
  if (reply->status == Status::crashed) stop();
  return std::move(*reply);
}

Reply Worker::describe_death() {
  // A dying process closes its socket after its status is settled, so the kill changes nothing.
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
