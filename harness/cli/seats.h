#pragma once

#include <vector>

#include "harness/cli/commands.h"
#include "harness/targets/launch.h"

namespace opjury::harness {

// The targets that were asked for, or else the default ones, and then the oracles.
std::vector<Launch> choose_seats(const TargetTable& table, const JudgingArguments& arguments,
                                 bool is_timed);

}  // namespace opjury::harness
