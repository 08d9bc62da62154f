#pragma once

// Fuzzing a callable from a program's own tests. Link opjury::fuzz.

#include <cstdint>
#include <functional>
#include <string>

#include "opjury/plugin.h"

namespace opjury {

// The lists are those of an OpjuryPlugin, and an empty one takes the same default.
struct FuzzOptions {
  std::string ops{};
  std::string dtypes = "f32";
  std::string ranks{};
  std::string layouts{};
  std::string precision{};
  bool validates = false;
  uint64_t seed = 0;
  int64_t cases = 2000;
  double timeout_seconds = 10;
  // As opjury_contract() gives it.
  std::string contract{};
  // A released generator's version. The default never changes, so an upgrade keeps a test's cases.
  int generator = 3;
};

using FuzzedKernel =
    std::function<OpjuryStatus(const OpjuryCall& call, const OpjuryTensor* outputs)>;

struct FuzzResult {
  // Some case was judged on its values, and none failed.
  bool passed;
  // The shrunk finding and the counts, or why the run could not start.
  std::string summary;
};

// Judges `kernel` as it would a plugin's `run`, and stops at the first finding. The kernel runs in
// a forked child, so a crash is a finding, and what it changes in memory does not reach the caller.
FuzzResult fuzz(const FuzzOptions& options, const FuzzedKernel& kernel);

}  // namespace opjury
