#pragma once

#include "harness/cli/session.h"
#include "harness/generate/generator.h"

namespace opjury::harness {

// The operators and dtypes that `--op` and `--dtype` name. Throws BadInput for an unknown name.
GeneratorOptions named_options(const GeneratorArguments& arguments);

// Those options, narrowed to what the session's targets cover, and noted for its replay commands.
reports::GeneratorRun plan_generation(const GeneratorArguments& arguments, Session& session);

// Judges cases `first`, `first + step`... of a run, and records the run in the report.
int judge_generated(Session& session, const reports::GeneratorRun& run, Campaign campaign,
                    int64_t first, int64_t step);

}  // namespace opjury::harness
