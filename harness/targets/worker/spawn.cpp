#include "harness/targets/worker/spawn.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "harness/operators/checks/check.h"
#include "harness/operators/registry.h"
#include "harness/support/data_folder.h"
#include "harness/support/posix.h"
#include "harness/targets/worker/serve.h"

namespace opjury::harness {
namespace {

using Strings = std::vector<std::string>;

// The number that each file has in the child.
using FileTable = std::map<int, FileDescriptor>;

// A copy above the numbers that the files will take, so that no dup2 overwrites another's source.
FileDescriptor raised(int fd) {
  return FileDescriptor(fcntl(fd, F_DUPFD_CLOEXEC, kWorkerArena + 1));
}

std::vector<char*> c_strings(Strings& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Strings environment_for(const PythonTarget* python, bool is_timed) {
  // Of two settings of a variable, the first counts.
  Strings variables;
  if (python != nullptr && !python->option.empty())
    variables.push_back("OPJURY_TARGET_OPTION=" + python->option);
  for (char** variable = environ; *variable != nullptr; ++variable)
    variables.emplace_back(*variable);
  const auto set_default = [&](const char* name, const char* value) {
    if (std::getenv(name) == nullptr) variables.push_back(fmt::format("{}={}", name, value));
  };
  const auto is_interpreted = [](const Operator& op) {
    return op.check && op.check->definition.is_interpreted;
  };
  if (std::ranges::any_of(operators(), is_interpreted)) set_default("TRITON_INTERPRET", "1");
  if (is_timed) {
    // Unbound threads often wake on one core, and spin there in turns.
    set_default("OMP_PROC_BIND", "true");
  } else {
    // Every core has a job, so a spinning thread only delays another.
    set_default("OMP_WAIT_POLICY", "passive");
    set_default("OPENBLAS_NUM_THREADS", "1");
    // Fresh zero pages would hide a read of unwritten memory. This has glibc fill them with 0x7F.
    set_default("MALLOC_PERTURB_", "128");
  }
  return variables;
}

pid_t spawn_program(const Launch& launch, Strings arguments, const FileTable& files, bool is_timed,
                    short flags) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [number, file] : files)
    posix_spawn_file_actions_adddup2(&actions, file.get(), number);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, flags);
  const PythonTarget* python = launch.python();
  Strings environment = environment_for(python, is_timed);
  pid_t pid = 0;
  const int error = posix_spawnp(
      &pid, python != nullptr ? python->interpreter.c_str() : "/proc/self/exe", &actions,
      &attributes, c_strings(arguments).data(), c_strings(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0 && python != nullptr) {
    throw BadInput(fmt::format("cannot run the interpreter '{}': {}; name one with --python",
                               python->interpreter, std::strerror(error)));
  }
  errno = error;
  check_system_call(error == 0, "start a worker");
  return pid;
}

pid_t fork_worker(const ForkedTarget& create, const FileTable& files) {
  std::fflush(nullptr);
  const pid_t pid = fork();
  check_system_call(pid >= 0, "start a worker");
  // Both sides set the group, so that it is there whichever runs first.
  setpgid(pid, 0);
  if (pid > 0) return pid;
  for (const auto& [number, file] : files) dup2(file.get(), number);
  _exit(serve(create));
}

}  // namespace

pid_t spawn_worker(const Launch& launch, const WorkerFiles& files, bool is_timed) {
  FileTable table;
  table[STDIN_FILENO] = raised(FileDescriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)).get());
  table[STDOUT_FILENO] = raised(files.output);
  table[STDERR_FILENO] = raised(files.output);
  table[kWorkerSocket] = raised(files.socket);
  table[kWorkerArena] = raised(files.arena);
  if (const auto* create = std::get_if<ForkedTarget>(&launch.kind))
    return fork_worker(*create, table);
  const PythonTarget* python = launch.python();
  const Strings arguments =
      python == nullptr
          ? Strings{"opjury", kWorkerCommand, launch.is_oracle ? "oracle" : "target", launch.name}
          : Strings{python->interpreter, "-u",           python_package() / "launch.py",
                    "worker.process",    python->script, is_timed ? "timed" : "judged"};
  return spawn_program(launch, arguments, table, is_timed, POSIX_SPAWN_SETPGROUP);
}

int run_python_script(const Launch& launch, const Strings& arguments, const std::string& input) {
  FileTable table;
  table[STDIN_FILENO] = raised(FileDescriptor::in_memory("opjury-input").get());
  check_system_call(
      pwrite(table[STDIN_FILENO].get(), input.data(), input.size(), 0) == std::ssize(input),
      "pass input to Python");
  Strings words{launch.python()->interpreter, python_package() / "launch.py"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  const int status = wait_for(spawn_program(launch, words, table, true, 0));
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

}  // namespace opjury::harness
