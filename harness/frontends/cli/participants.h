#pragma once

#include <vector>

#include "harness/frontends/cli/commands.h"
#include "harness/targets/builtin/table.h"

namespace opjury::harness {

// The targets that were asked for, or else the default ones, and then the oracles.
std::vector<Launch> choose_participants(const TargetTable& table, const JudgingArguments& arguments,
                                        bool is_timed);

}  // namespace opjury::harness
