#pragma once

#include "harness/judge/worker_set.h"

namespace opjury::harness {

// Asks the other participants about a problem that `participant` fails, and writes into the finding
// what each said and who is outvoted.
void record_opinions(WorkerSet& workers, size_t participant, const Problem& problem,
                     const Failure& failure, reports::Finding& finding);

}  // namespace opjury::harness
