#include "harness/targets/worker/serve.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <fstream>

#include "harness/targets/worker/keeper.h"
#include "harness/targets/worker/server.h"

namespace opjury::harness {
namespace {

// A signal handler has no other way to reach these.
const Arena* arena_for_faults = nullptr;
// The output slots after the call's own hold the target's copies and scratch.
std::atomic<int64_t> outputs_of_call = 1;

void say_which_guard_page(int signal, siginfo_t* fault, void*) {
  bool is_past_end = false;
  const int64_t slot = arena_for_faults->guarded_slot(fault->si_addr, is_past_end);
  if (slot >= 0) {
    const bool is_input = slot < Arena::kInputSlots;
    const int64_t first_scratch = Arena::kInputSlots + outputs_of_call;
    const bool is_scratch = slot >= first_scratch;
    const int64_t number = slot - (is_input ? 0 : is_scratch ? first_scratch : Arena::kInputSlots);
    const char digits[] = {static_cast<char>('0' + number / 10),
                           static_cast<char>('0' + number % 10), '\n'};
    for (std::string_view part : {std::string_view(is_past_end ? "it went past the end of "
                                                               : "it went before the start of "),
                                  std::string_view(is_input     ? "input "
                                                   : is_scratch ? "its own buffer "
                                                                : "output "),
                                  std::string_view(digits, 3).substr(number < 10 ? 1 : 0)}) {
      if (write(STDERR_FILENO, part.data(), part.size()) < 0) break;
    }
  }
  raise(signal);
}

void prepare_to_be_expendable(const Arena& arena) {
  // Schedulers send this to every process of a job, and it must not pass for a crash.
  std::signal(SIGTERM, SIG_IGN);
  fork_under_keeper();
  for (int fd : {kWorkerSocket, kWorkerArena}) fcntl(fd, F_SETFD, FD_CLOEXEC);
  // A campaign can crash a worker thousands of times.
  const rlimit no_core_dumps{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_dumps);
  std::ofstream("/proc/self/oom_score_adj") << 1000;

  // A sanitizer has a better report to give.
  struct sigaction action {};
  sigaction(SIGSEGV, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return;
  arena_for_faults = &arena;
  action.sa_sigaction = say_which_guard_page;
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  sigaction(SIGSEGV, &action, nullptr);
}

}  // namespace

int serve(const std::function<std::unique_ptr<Target>()>& create_target) {
  Arena arena{FileDescriptor(kWorkerArena)};
  prepare_to_be_expendable(arena);
  const pid_t pid = getpid();
  send(kWorkerSocket, &pid, sizeof pid, MSG_NOSIGNAL);
  std::unique_ptr<Target> target;
  Greeting greeting;
  try {
    target = create_target();
    greeting.info = target->info();
  } catch (const std::exception& error) {
    greeting.error = error.what();
  }
  if (!send_frame(kWorkerSocket, encode(greeting)) || !greeting.error.empty()) return 2;

  Server server(*target, arena);
  while (std::optional<std::string> frame = receive_frame(kWorkerSocket)) {
    Request request = decode<Request>(std::move(*frame)).value();
    outputs_of_call = std::max<int64_t>(std::ssize(request.returns), 1);
    const Reply reply = server.answer(std::move(request));
    // The harness shows or keeps a target's prints only if they have left its buffers.
    std::fflush(stdout);
    if (!send_frame(kWorkerSocket, encode(reply))) break;
  }
  return 0;
}

}  // namespace opjury::harness
