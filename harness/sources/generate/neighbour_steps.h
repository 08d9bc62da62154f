#pragma once

// The edits that lead from a case to its neighbours. Each keeps a valid case valid.

#include <optional>

#include "harness/case/choices.h"
#include "harness/problem/scope.h"

namespace opjury::harness {

// About how many multiplications it takes to judge the call. Nothing for an invalid one.
std::optional<double> judging_cost(const Case& test);

// Whether it is within the default limits on saved cases.
bool can_run(const Case& test);

// Shortens the batch and the spatial sizes until the cost is within `budget`, and with
// `may_cut_channels` then the channels too. Sizes keep their remainders by strides and vector
// widths for as long as they can.
void cut_cost(Choices& choices, double budget, bool may_cut_channels, Case& test);

// One small change to a size, an attribute or the dtype. False where the draw did not suit.
bool take_step(Choices& choices, const Scope& scope, Case& test);

// Those that the operator takes and the scope has.
std::vector<DType> dtypes_within(const Scope& scope, const Case& test);

}  // namespace opjury::harness
