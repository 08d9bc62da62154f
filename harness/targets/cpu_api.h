#pragma once

#include "harness/targets/target.h"

namespace opjury::harness {

inline constexpr const char* kCpuApiName = "cpu-api";

// The CPU kernels as a C++ program calls them: through ops/ops.h, at once and by a plan.
std::unique_ptr<Target> make_cpu_api_target();

}  // namespace opjury::harness
