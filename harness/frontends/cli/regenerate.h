#pragma once

// One case of a fuzz run: the options that name it, and judging it again.

#include "harness/frontends/cli/session.h"

namespace opjury::harness {

// All that the original case of a finding of `run` depends on, but for its seed and index.
std::vector<std::string> regenerating_words(const reports::GeneratorRun& run,
                                            const reports::Finding& finding);

// Judges the case at `arguments.index`. Where nothing names a generator, it takes that of each.
int judge_regenerated(Session& session, const ReplayArguments& arguments);

}  // namespace opjury::harness
