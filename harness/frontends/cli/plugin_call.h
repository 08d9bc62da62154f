#pragma once

#include "harness/problem/problem.h"
#include "harness/sources/files/case_json.h"
#include "harness/targets/target.h"

namespace opjury::harness {

// What a plugin gets beside its tensors, for the script that reproduces a finding.
Json plugin_call(const Problem& problem, const TargetInfo& info);

}  // namespace opjury::harness
