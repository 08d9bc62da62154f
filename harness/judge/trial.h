#pragma once

#include "harness/judge/problem.h"
#include "harness/judge/verdict.h"
#include "harness/worker/worker.h"

namespace opjury::harness {

// Judges a worker's target on a problem: its inference, then a run of each variant.
Verdict judge(Worker& worker, const Problem& problem);

struct ReadyVariant {
  std::string name;
  double first_call_seconds;
};

// Judges a run of each timed variant, and leaves in `ready` those that the worker can now time.
// `out` are the buffers for a target that takes the caller's.
Verdict judge_for_timing(Worker& worker, const Problem& problem, std::span<const TensorSpec> out,
                         std::vector<ReadyVariant>& ready);

}  // namespace opjury::harness
