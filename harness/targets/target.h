#pragma once

// Every implementation that the harness judges is a Target. Targets live in worker processes.

#include <chrono>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "harness/problem/precision.h"
#include "harness/problem/scope.h"
#include "ops/error.h"

namespace opjury::harness {

// The implementation of the variants that take Winograd's algorithm.
inline constexpr const char* kWinograd = "winograd";

struct TargetInfo {
  std::string version{};
  // Ways to run, such as instruction sets. Every case is judged on each.
  std::vector<Variant> variants{"default"};
  // Those of which a benchmark takes the fastest.
  std::vector<Variant> timed_variants{"default"};
  // Settings that hold for a whole process, such as an instruction-set cap. Each has a worker
  // process of its own, and each case runs in one. Benchmarks use the first, unless they are
  // capped.
  std::vector<std::string> setups{};
  Scope scope{};
  Precision precision = Precision::strict;
  Contract contract{};
  // For the variants that are held to another class, by how their names start.
  std::map<std::string, Precision> variant_precisions{};
  // Each timed variant has a kWinograd one beside it, which a benchmark may ask for.
  bool has_winograd = false;
  bool infers = true;
  bool runs = true;
  // With unknown sizes, it gives all that follows from the known ones. Else it need only be sound.
  bool infers_completely = true;
  // Of a Python target: it gets attributes as a plugin does.
  bool takes_resolved_attributes = false;
  // It is a user's own plugin or Python file, which says all this of itself.
  bool is_declared = false;
  // Of a plugin: what it would not look at, as "softmax+log". It gets no call that sets one.
  std::set<std::string> unread_attributes{};
};

std::vector<std::string> names_of(std::span<const Variant> variants);

// What a plugin or a Python file says of itself.
struct Declaration {
  ScopeNames scope;
  std::string version;
  std::vector<std::string> variants;
  std::string precision;
  std::string contract{};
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
  // even if that run was declined.
  virtual std::vector<Variant> more_variants() { return {}; }

  // For benchmarks: does what may be done once, and gives what is timed. The arguments outlive it.
  virtual std::function<void()> prepare(const Invocation& invocation, std::vector<Tensor>& outputs);

  // The seconds that one call of what `prepare` gave takes: by default, on the host's clock.
  virtual double time(const std::function<void()>& prepared) {
    const auto start = std::chrono::steady_clock::now();
    prepared();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  // What has been noted since the last time, as one phrase.
  std::string take_rewriting();

 protected:
  // For an adapter that gives its library another form of the call than the case's. The phrases
  // hold no sizes, and are the same for every variant.
  void note_rewritings(const std::vector<std::string>& phrases);

 private:
  std::set<std::string> rewritings_;
};

}  // namespace opjury::harness
