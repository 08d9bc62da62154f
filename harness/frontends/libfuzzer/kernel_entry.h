#pragma once

// The libFuzzer entry that judges kernels. Each fuzzer that links it defines fuzzed_targets().

#include <memory>
#include <string>
#include <vector>

#include "harness/targets/target.h"

namespace opjury::harness {

struct FuzzedTarget {
  std::string name;
  std::unique_ptr<Target> target;
};

// Cases are drawn for the first one's scope, and judged on each. Throws BadInput.
std::vector<FuzzedTarget> fuzzed_targets();

}  // namespace opjury::harness
