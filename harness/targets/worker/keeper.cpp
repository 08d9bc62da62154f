#include "harness/targets/worker/keeper.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "harness/support/posix.h"

namespace opjury::harness {
namespace {

// False if there is none that this process may kill. Not every kernel lists a process's children.
bool kill_children() {
  bool has_killed = false;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", unreadable)) {
    const pid_t pid = std::atoi(entry.path().filename().c_str());
    std::string line;
    if (pid <= 0 || !std::getline(std::ifstream(entry.path() / "stat"), line)) continue;
    char state = 0;
    pid_t parent = 0;
    std::istringstream(line.substr(line.rfind(')') + 1)) >> state >> parent;
    if (parent == getpid() && kill(pid, SIGKILL) == 0) has_killed = true;
  }
  return has_killed;
}

// The children of each one that dies become this process's own.
void end_descendants() {
  for (pid_t ended = 0; (ended = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (ended > 0) continue;
    if (!kill_children()) return;
    wait(nullptr);
  }
}

int wait_for_worker(pid_t worker, const sigset_t& events) {
  while (true) {
    if (sigwaitinfo(&events, nullptr) == kEndWorker) kill(worker, SIGKILL);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == worker) return status;
    }
  }
}

[[noreturn]] void end_with(int status) {
  if (WIFSIGNALED(status)) {
    prctl(PR_SET_DUMPABLE, 0);
    std::signal(WTERMSIG(status), SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    raise(WTERMSIG(status));
  }
  _exit(WEXITSTATUS(status));
}

}  // namespace

void fork_under_keeper() {
  sigset_t events;
  sigset_t usual;
  sigemptyset(&events);
  for (int event : {kEndWorker, SIGCHLD}) sigaddset(&events, event);
  sigprocmask(SIG_BLOCK, &events, &usual);
  prctl(PR_SET_PDEATHSIG, kEndWorker);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t worker = fork();
  check_system_call(worker >= 0, "start a worker");
  if (worker > 0) {
    const int status = wait_for_worker(worker, events);
    end_descendants();
    end_with(status);
  }
  // A target that signals its own group must not reach the keeper.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigprocmask(SIG_SETMASK, &usual, nullptr);
}

}  // namespace opjury::harness
