#include "harness/frontends/libfuzzer/kernel_entry.h"
#include "harness/targets/plugin/plugin_target.h"

#pragma weak opjury_contract

namespace opjury::harness {

// The plugin is linked into the fuzzer.
std::vector<FuzzedTarget> fuzzed_targets() {
  std::vector<FuzzedTarget> targets;
  targets.push_back(
      {"the plugin",
       adopt_plugin(opjury_plugin(), opjury_contract != nullptr ? opjury_contract() : nullptr)});
  return targets;
}

}  // namespace opjury::harness
