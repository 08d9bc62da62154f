#pragma once

#include "harness/operators/checks/recordings.h"
#include "harness/targets/worker/worker.h"

namespace opjury::harness {

// A check's reference, in workers of its own: one for each thread that asks at a time.
std::unique_ptr<LiveReference> make_hosted_reference(int host, const WorkerOptions& options);

}  // namespace opjury::harness
