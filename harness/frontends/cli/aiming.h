#pragma once

// Cases for a check of a built-in operator, whose kernel often takes a small part of its calls.

#include "harness/sources/generate/releases.h"
#include "harness/targets/target.h"

namespace opjury::harness {

struct AimedCase {
  Case test;
  uint64_t seed;  // of the generated case that it was made from
};

// The first case for this index, from one seed after another, that the kernel covers once its sizes
// are moved into its contract's limits. If there is none, it is one that the kernel does not cover.
AimedCase aimed_case(const SeededCases& cases, const Scope& scope, const TargetInfo& kernel,
                     uint64_t seed, uint64_t index);

}  // namespace opjury::harness
