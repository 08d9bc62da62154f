#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/targets/worker/spawn.h"

namespace opjury::harness {

struct TargetEntry {
  std::string name;
  std::string description;
  // Throws BadInput, with the reason, where the target is unavailable.
  std::function<std::unique_ptr<Target>()> create;
  // What runs when no target is named.
  bool is_default = false;
  // How this target is run as a second oracle, if it can be one.
  std::function<std::unique_ptr<Target>()> create_oracle{};
  // For a target that needs hardware: whether it would start here. Asking may take a second, so
  // it is asked only before the target is started unasked.
  std::function<bool()> is_present = [] { return true; };
  // A further oracle, which is started wherever this target is judged, if it is present.
  std::string own_oracle{};
};
using TargetTable = std::vector<TargetEntry>;

TargetTable builtin_targets();

std::unique_ptr<Target> make_cpu_target();
// The CPU kernels as a C++ program calls them: through ops/ops.h, at once and by a plan. After a
// plan's run it also misuses the call's tensors, and counts it as a crash if that is not refused.
std::unique_ptr<Target> make_cpu_api_target();
inline constexpr const char* kCpuApiName = "cpu-api";
std::unique_ptr<Target> make_naive_target();
std::unique_ptr<Target> make_onednn_target();
std::unique_ptr<Target> make_onednn_oracle();

// By opjury's own inference, or the oracle's and row-major for an operator that has no kernel.
std::vector<TensorSpec> outputs_with_strides(const Call& call, std::span<const Dims> out = {});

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
