#pragma once

#include "harness/case/choices.h"
#include "harness/problem/scope.h"

namespace opjury::harness {

// Gives a valid case that runs an earlier call which is nearly the same. A cache whose key leaves
// something out, or a workspace that is not cleared, is wrong only on the second of such a pair.
void draw_history(Choices& choices, const Scope& scope, Case& test);

}  // namespace opjury::harness
