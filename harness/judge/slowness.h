#pragma once

#include "harness/problem/problem.h"
#include "harness/targets/worker/worker.h"

namespace opjury::harness {

// For a problem that ran out of time: whether the target's time grows with the case's sizes or
// attributes, all the way up to the timeout. A hang comes suddenly, and a slow kernel is not a
// wrong one.
bool is_merely_slow(Worker& worker, const Problem& problem);

}  // namespace opjury::harness
