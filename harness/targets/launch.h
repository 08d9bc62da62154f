#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/targets/target.h"

namespace opjury::harness {

// How to start the process that runs a target.
struct Launch {
  std::string name;  // as `--target` takes it
  bool is_oracle = false;
  // A Python target's interpreter and file, and what follows the `@` in a ready-made one's name.
  std::string python{};
  std::string script{};
  std::string option{};
  // For a target that exists only in this process: the worker is a fork that calls this.
  std::function<std::unique_ptr<Target>()> in_child{};
};

// The Python targets that come with opjury.
struct ReadyMadeTarget {
  std::string_view name;
  std::string_view file;
  std::string_view description;
};
std::span<const ReadyMadeTarget> ready_made_targets();

// The ready-made target that `name` or `name@option` means, if any.
const ReadyMadeTarget* find_ready_made(std::string_view name);

// `given` is a name, or the path of a plugin or a Python file. Throws BadInput if it is none.
Launch launch_for(const TargetTable& table, const std::string& given, const std::string& python);

// In a worker: the built-in target or the plugin that a Launch names.
std::unique_ptr<Target> create_target(const TargetTable& table, const std::string& name,
                                      bool is_oracle);

}  // namespace opjury::harness
