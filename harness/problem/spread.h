#pragma once

// Execution::spread, which puts a case's few batch items far apart in a huge batch.

#include "harness/case/case.h"

namespace opjury::harness {

// What a target sees of a case whose batch is spread. Throws BadInput where the call has no batch
// that can be spread.
Call spread_call(const Case& test);

// The elements that the largest tensor of a valid call spans, its `out` aside.
double widest_span(const Call& call);

}  // namespace opjury::harness
