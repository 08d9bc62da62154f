#pragma once

// Every implementation that the harness judges is a Target. Targets live in worker processes.

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/case/case.h"
#include "ops/error.h"

namespace opjury::harness {

struct TargetInfo {
  std::string version{};
  // Ways to run, such as instruction sets. Every case is judged on each.
  std::vector<std::string> variants{"default"};
  // Those of which a benchmark takes the fastest.
  std::vector<std::string> timed_variants{"default"};
  std::vector<std::string> ops{};
  DTypeSet dtypes = kEveryDType;  // of the first input
  bool infers = true;
  bool runs = true;
  bool validates = true;  // if not, it is sent no invalid calls
  bool takes_out = true;
  bool takes_unknown_sizes = true;
};

struct Invocation {
  const Call& call;
  std::span<const Tensor> inputs;
  const Execution& execution;
  // Gives poisoned memory between guard pages, for outputs that the target allocates.
  const Allocator& allocator;
};

// A target rejects a call by throwing InvalidCall, and declines one by throwing Unsupported. Any
// other exception counts as a crash.
class Target {
 public:
  virtual ~Target() = default;

  virtual TargetInfo info() const = 0;

  // `out` has the strides of the caller's buffers, or is empty. Strides in the result are optional.
  virtual std::vector<TensorSpec> infer(const Call& call, std::span<const Dims> out);

  // `outputs` holds the caller's buffers, or is empty and gets the target's own.
  virtual void run(const Invocation& invocation, std::vector<Tensor>& outputs) = 0;

  // For benchmarks: does what may be done once, and gives what is timed. The arguments outlive it.
  virtual std::function<void()> prepare(const Invocation& invocation, std::vector<Tensor>& outputs);
};

struct TargetEntry {
  std::string name;
  std::string description;
  // Throws BadInput, with the reason, where the target is unavailable.
  std::function<std::unique_ptr<Target>()> create;
  // What runs when no target is named.
  bool is_default = false;
  // How this target is run as a second oracle, if it can be one.
  std::function<std::unique_ptr<Target>()> create_oracle{};
};
using TargetTable = std::vector<TargetEntry>;

TargetTable builtin_targets();

// Throws BadInput for an unknown name.
const TargetEntry& find_target(const TargetTable& table, const std::string& name);

std::unique_ptr<Target> make_cpu_target();
std::unique_ptr<Target> make_naive_target();
std::unique_ptr<Target> make_onednn_target();
std::unique_ptr<Target> make_onednn_oracle();

}  // namespace opjury::harness
