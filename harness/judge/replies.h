#pragma once

// What can be judged of a target without looking at its memory.

#include "harness/judge/problem.h"
#include "harness/judge/verdict.h"
#include "harness/worker/messages.h"

namespace opjury::harness {

// Why a target is not to be asked about a problem at all.
std::optional<std::string> why_not_covered(const TargetInfo& info, const Problem& problem);

// Whether the target was right to answer or to reject, and then whether its shapes are.
std::optional<Failure> judge_reply(const Problem& problem, const TargetInfo& info,
                                   const Reply& reply, bool in_inference);

// Whether a run kept to the strides that inference promised.
std::optional<Failure> compare_strides(std::span<const ReturnedOutput> inferred,
                                       std::span<const ReturnedOutput> returned);

}  // namespace opjury::harness
