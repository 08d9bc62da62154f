#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "harness/targets/launch.h"

namespace opjury::harness {

// The files that a worker starts with.
struct WorkerFiles {
  int output;
  int socket;
  int arena;
};

// Starts a worker in a process group of its own, where Ctrl-C does not reach it and look like a
// crash. Throws BadInput where a Python target has no interpreter.
pid_t spawn_worker(const Launch& launch, const WorkerFiles& files, bool is_timed);

// Runs one of opjury's Python scripts for a ready-made target, with `input` as its standard input.
// Gives its exit status.
int run_python_script(const Launch& launch, const std::vector<std::string>& arguments,
                      const std::string& input);

}  // namespace opjury::harness
