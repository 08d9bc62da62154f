#pragma once

#include <functional>

#include "harness/problem/problem.h"

namespace opjury::harness {

// Whether a problem fails in the way that the original did.
using StillFails = std::function<bool(const Problem& problem)>;

// Replaces `test` with ever simpler cases that still fail, so it holds the best so far even if
// `still_fails` throws. The effort is counted, never timed: the same start gives the same end.
// `has_settled` is set once no single step makes the case simpler, which may never come about.
void shrink(Case& test, const StillFails& still_fails, bool* has_settled = nullptr);

}  // namespace opjury::harness
