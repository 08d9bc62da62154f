#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "harness/targets/target.h"

namespace opjury::harness {

// A built-in target or a plugin, which this program finds by its name.
struct NativeTarget {};

struct PythonTarget {
  std::string interpreter;
  std::string script;
  std::string option{};  // what follows the `@` in a ready-made one's name
  // A socket on which a running interpreter starts the workers. `script` then says which function
  // of a check they serve.
  std::optional<int> host{};
};

// For a target that exists only in this process: the worker is a fork that calls this.
using ForkedTarget = std::function<std::unique_ptr<Target>()>;

// How to start the process that runs a target.
struct Launch {
  std::string name;  // as `--target` takes it
  bool is_oracle = false;
  std::variant<NativeTarget, PythonTarget, ForkedTarget> kind{};

  // Null for a target of another kind.
  const PythonTarget* python() const { return std::get_if<PythonTarget>(&kind); }
};

// The files that a worker starts with.
struct WorkerFiles {
  int output;
  int socket;
  int arena;
};

// Starts a worker in a process group of its own, where Ctrl-C does not reach it and look like a
// crash. Throws BadInput where a Python target has no interpreter.
pid_t spawn_worker(const Launch& launch, const WorkerFiles& files, bool is_timed);

// Runs the module of opjury's package that `arguments` starts with, on `input`. Gives its exit
// status.
int run_python_script(const Launch& launch, const std::vector<std::string>& arguments,
                      const std::string& input);

}  // namespace opjury::harness
