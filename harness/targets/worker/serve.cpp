#include "harness/targets/worker/serve.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "harness/targets/worker/fault_note.h"
#include "harness/targets/worker/keeper.h"
#include "harness/targets/worker/server.h"

namespace opjury::harness {
namespace {

void prepare_to_be_expendable(const Arena& arena) {
  // Schedulers send this to every process of a job, and it must not pass for a crash.
  std::signal(SIGTERM, SIG_IGN);
  fork_under_keeper();
  for (int fd : {kWorkerSocket, kWorkerArena}) fcntl(fd, F_SETFD, FD_CLOEXEC);
  // A campaign can crash a worker thousands of times.
  const rlimit no_core_dumps{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_dumps);
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  opjury_note_faults(kWorkerArena, arena.base_address());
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
    const Reply reply = server.answer(decode<Request>(std::move(*frame)).value());
    // The harness shows or keeps a target's prints only if they have left its buffers.
    std::fflush(stdout);
    if (!send_frame(kWorkerSocket, encode(reply))) break;
  }
  return 0;
}

}  // namespace opjury::harness
