#pragma once

// The sound reasons for a target to give no answer to a valid call.

#include "harness/judge/verdict.h"
#include "harness/problem/problem.h"
#include "harness/targets/worker/messages.h"

namespace opjury::harness {

std::optional<Skipped> excuse_for_inference(const Problem& problem, const Reply& reply);

// `is_sparse` is for a run on tensors of the huge tier.
std::optional<Skipped> excuse_for_run(const Problem& problem, const Terms& terms,
                                      const Reply& reply, bool is_sparse);

}  // namespace opjury::harness
