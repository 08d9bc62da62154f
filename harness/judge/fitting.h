#pragma once

// Which calls a target gets, and in what form, by what it declares.

#include <memory>

#include "harness/problem/problem.h"
#include "harness/targets/target.h"

namespace opjury::harness {

// Why a target is not to be asked about a case at all, as far as the call alone tells.
std::optional<std::string> why_not_declared(const TargetInfo& info, const Case& test);
// The same, with what the oracle says of it.
std::optional<std::string> why_not_covered(const TargetInfo& info, const Problem& problem);

// Whether a target takes only other layouts than the problem's.
bool needs_other_layout(const TargetInfo& info, const Problem& problem);

// The case in a layout that the target takes, with the same values.
Case in_declared_layout(const TargetInfo& info, const Problem& problem);

// The problem as the target gets it: in its layout, with room for what it may read past a buffer,
// and with its outputs' dtype. Null where that is the problem itself, which must outlive it.
std::unique_ptr<const Problem> fitted_to(const TargetInfo& info, const Problem& problem);

// The case's buffers, without the ways that the target has not asked for.
Buffers declared_buffers(const TargetInfo& info, const Problem& problem);

}  // namespace opjury::harness
