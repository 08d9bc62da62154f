#pragma once

// Findings whose shrinking was cut short. Their needs, and so their ids, are not yet their own.

#include <vector>

#include "harness/judge/worker_set.h"

namespace opjury::harness {

// Its message then says so.
void mark_unfinished(reports::Finding& finding);
bool is_unfinished(const reports::Finding& finding);

// Shrinks each unfinished one again from its original case, and groups it with the others. Like a
// report, the result has none with a count of 0.
std::vector<reports::Finding> finish_shrinking(const std::vector<reports::Finding>& findings,
                                               WorkerSet& workers);

}  // namespace opjury::harness
