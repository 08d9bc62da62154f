#pragma once

#include "harness/targets/builtin/table.h"

namespace opjury::harness {

// The whole program, for these targets. Workers start the same executable, and come here too.
int run_program(int argc, char** argv, const TargetTable& targets);

}  // namespace opjury::harness
