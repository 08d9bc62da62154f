#pragma once

// Every implementation that the harness judges is a Target. Targets live in worker processes.

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/case/scope.h"
#include "harness/judge/precision.h"
#include "ops/error.h"

namespace opjury::harness {

// Before a variant's name, it names the same with Winograd's algorithm. A target that has such
// variants lists it in `variant_precisions`.
inline constexpr std::string_view kWinogradPrefix = "winograd on ";

struct TargetInfo {
  std::string version{};
  // Ways to run, such as instruction sets. Every case is judged on each.
  std::vector<std::string> variants{"default"};
  // Those of which a benchmark takes the fastest.
  std::vector<std::string> timed_variants{"default"};
  // Settings that hold for a whole process, such as an instruction-set cap. Each has a worker
  // process of its own, and each case runs in one. Benchmarks use the first, unless they are
  // capped.
  std::vector<std::string> setups{};
  Scope scope{};
  Precision precision = Precision::strict;
  // For the variants that are held to another class, by how their names start.
  std::map<std::string, Precision> variant_precisions{};
  bool infers = true;
  bool runs = true;
  // With unknown sizes, it gives all that follows from the known ones. Else it need only be sound.
  bool infers_completely = true;
};

// What a plugin or a Python file says of itself.
struct Declaration {
  ScopeNames scope;
  std::string version;
  std::vector<std::string> variants;
  std::string precision;
};

// Throws BadInput for an unknown name, or where something is missing.
TargetInfo info_of(const Declaration& declaration, bool infers, bool runs);

// An answer that is no list of tensors at all.
class MalformedAnswer : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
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

  // The further variants that the last run's call turned out to have. It is judged on those too,
  // even if that run was declined. Of a name such as `jit:avx2 on strided`, the part before " on "
  // is an implementation, whose faults are kept apart from the others'.
  virtual std::vector<std::string> more_variants() { return {}; }

  // For benchmarks: does what may be done once, and gives what is timed. The arguments outlive it.
  virtual std::function<void()> prepare(const Invocation& invocation, std::vector<Tensor>& outputs);

  // The seconds that one call of what `prepare` gave takes: by default, on the host's clock.
  virtual double time(const std::function<void()>& prepared) {
    const auto start = std::chrono::steady_clock::now();
    prepared();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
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
  // For a target that needs hardware: whether it would start here. Asking may take a second, so
  // it is asked only before the target is seated unasked.
  std::function<bool()> is_present = [] { return true; };
  // A further oracle, which is seated wherever this target is judged, if it is present.
  std::string own_oracle{};
};
using TargetTable = std::vector<TargetEntry>;

TargetTable builtin_targets();

std::unique_ptr<Target> make_cpu_target();
std::unique_ptr<Target> make_naive_target();
std::unique_ptr<Target> make_onednn_target();
std::unique_ptr<Target> make_onednn_oracle();

}  // namespace opjury::harness
