#pragma once

#include <functional>

#include "harness/problem/problem.h"

namespace opjury::harness {

// Whether a problem fails in the way that the original did.
using StillFails = std::function<bool(const Problem& problem)>;

// Replaces `test` with ever simpler cases that still fail, so it holds the best so far even if
// `still_fails` throws. The effort is counted, never timed: the same start gives the same end.
void shrink(Case& test, const StillFails& still_fails);

}  // namespace opjury::harness
