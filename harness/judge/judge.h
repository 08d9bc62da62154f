#pragma once

#include "harness/judge/fitting.h"
#include "harness/judge/guarded_tensors.h"
#include "harness/judge/verdict.h"
#include "harness/problem/problem.h"
#include "harness/targets/worker/connection.h"

namespace opjury::harness {

struct JudgeOptions {
  // Variants of other implementations are left out.
  std::string only_implementation{};
  // Gets what the last run returned, if it had the right shapes.
  std::vector<Values>* outputs = nullptr;
  // Gets the values and bounds that those were held to.
  std::vector<ReferenceOutput>* held_to = nullptr;
  // These are not run: variants, by their families.
  std::vector<std::string> left_out{};
  bool skips_inference = false;
  // Holds ordinary values in place of poison, to learn whether the target reads it.
  std::optional<Surrounding> unpoisoned{};

  // Leaves out the inference or variant that failed. False if that cannot be done, or has been.
  bool leave_out(const Failure& failure);
};

// Leaves out inference, and the declared variants of other families.
JudgeOptions only(const Variant& variant, const TargetInfo& info);

// Judges a target on a problem, after the calls of its history: its inference, then a run of each
// variant.
Verdict judge(Connection& connection, const Problem& problem, const JudgeOptions& options = {});

// The set-up that runs a case: its own if the target has that one, else one that its seed picks.
std::string setup_for(const TargetInfo& info, const Case& test);

struct ReadyVariant {
  Variant variant;
  double first_call_seconds;
};

// Judges a run of each timed variant, and leaves in `ready` those that the worker can now time.
// `out` are the buffers for a target that takes the caller's.
Verdict judge_for_timing(Connection& connection, const Problem& problem,
                         std::span<const TensorSpec> out, std::vector<ReadyVariant>& ready);

}  // namespace opjury::harness
