#pragma once

#include <span>
#include <string>

#include "reports/report.h"

namespace opjury::reports {

// What a target is known by in any run: a file's name without its folder, unless another of the
// run's `participants` has the same one.
std::string identity_of(const std::string& target, std::span<const Participant> participants);

// The participant that a finding of another run calls `target`, or null.
const Participant* find_participant(std::span<const Participant> participants,
                                    const std::string& target);

// Adds the counts, times, matrices, coverage and benchmarks of `part`.
void add_counts(Report& total, const Report& part);

// Makes one finding's extent take in that of another, which has joined it.
void add_extent(std::optional<FaultExtent>& total, const std::optional<FaultExtent>& part);

// The sum of a participant's counts for each operator.
OperatorCounts all_operators(const Participant& participant);

}  // namespace opjury::reports
