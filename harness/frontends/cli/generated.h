#pragma once

#include "harness/frontends/cli/session.h"
#include "harness/sources/generate/generator.h"

namespace opjury::harness {

// What the session's targets cover of `--op` and `--dtype`, which are noted for its replay
// commands.
reports::GeneratorRun plan_generation(const GeneratorArguments& arguments, Session& session);

// Judges cases `first`, `first + step`... of a run, and records the run in the report.
int judge_generated(Session& session, const reports::GeneratorRun& run, Campaign campaign,
                    int64_t first, int64_t step);

}  // namespace opjury::harness
