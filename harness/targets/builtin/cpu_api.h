#pragma once

#include "harness/targets/target.h"

namespace opjury::harness {

inline constexpr const char* kCpuApiName = "cpu-api";

// The CPU kernels as a C++ program calls them: through ops/ops.h, at once and by a plan. After a
// plan's run it also misuses the call's tensors, and counts it as a crash if that is not refused.
std::unique_ptr<Target> make_cpu_api_target();

}  // namespace opjury::harness
