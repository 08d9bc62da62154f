#pragma once

// Drawing a valid case's `buffers`. What is drawn never depends on what the targets declare of
// them.

#include "harness/case/choices.h"
#include "harness/problem/scope.h"

namespace opjury::harness {

// Gives some inputs of a dense call the sizes of one, or of its transpose, and names them in
// `buffers`. False where the call does not stay valid, which leaves the case half changed.
bool match_inputs(Choices& choices, const Scope& scope, Case& test);

// For such a call once it has its layouts: gives those inputs the strides of the one.
void share_strides(const Case& dense, Case& test);

// Now and then, an in-place output or reversed axes, where they suit the call.
void draw_declared_ways(Choices& choices, Case& test);

}  // namespace opjury::harness
