#pragma once

#include "harness/judge/worker_set.h"

namespace opjury::harness {

// Tells a variant that suits only some calls from one that takes none: each that judged nothing in
// the run is offered other calls, and is marked as idle if it takes one.
void mark_idle_variants(WorkerSet& workers, reports::Report& report, Deadline deadline);

}  // namespace opjury::harness
