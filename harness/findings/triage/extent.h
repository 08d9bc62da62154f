#pragma once

// How far a fault reaches. docs/reference/reports.md says what a known finding accepts by it.

#include "harness/findings/triage/fault_probe.h"

namespace opjury::harness {

using reports::FaultExtent;

// Tries a shrunk case at other sizes and on other variants, while the fault is all that there is.
FaultExtent measure_extent(const FaultProbe& probe, const Case& shrunk, const Failure& failure);

// The same for a finding that was saved without one. Other faults may have come since, so it takes
// only what the case implies, and adds to `strays` the nearby cases that fail beyond that.
FaultExtent infer_extent(const FaultProbe& probe, const Case& shrunk, const Failure& failure,
                         std::vector<Case>& strays);

// For a case that was never fully shrunk. Smaller forms of it fail as a matter of course, so only
// its own needs and sizes limit it.
FaultExtent unshrunk_extent(const FaultProbe& probe, const Case& test, const Failure& failure);

// Takes in another failure that was counted with the same finding.
void widen_extent(FaultExtent& extent, const Case& shrunk, const FaultProbe& probe,
                  const Case& test, const Failure& failure);

// The nearby cases that had passed, and now fail.
std::vector<Case> retry_passes(const FaultExtent& extent, const FaultProbe& probe,
                               const Case& shrunk);

// Whether a failure of the same kind can be the fault that has this extent and this shrunk case.
bool lies_within(const FaultExtent& extent, const Case& shrunk, const FaultProbe& probe,
                 const Case& test, const Failure& failure);

// What the sizes alone say, without a target to ask. False only where they rule the case out.
bool may_lie_within(const FaultExtent& extent, const Case& test);

// Whether a fault comes so much more often that it must be another.
inline bool is_far_above(double rate, double known_rate) { return rate > 8 * known_rate; }

}  // namespace opjury::harness
