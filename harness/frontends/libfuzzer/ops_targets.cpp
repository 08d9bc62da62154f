#include "harness/frontends/libfuzzer/kernel_entry.h"
#include "harness/targets/builtin/table.h"

namespace opjury::harness {

std::vector<FuzzedTarget> fuzzed_targets() {
  std::vector<FuzzedTarget> targets;
  targets.push_back({"cpu", make_cpu_target()});
  targets.push_back({kCpuApiName, make_cpu_api_target()});
  return targets;
}

}  // namespace opjury::harness

// LLVM's OpenMP runtime loses a little memory whenever a team of threads changes size.
// NOLINTNEXTLINE(bugprone-reserved-identifier): LeakSanitizer's own name
extern "C" const char* __lsan_default_suppressions() { return "leak:libomp"; }
