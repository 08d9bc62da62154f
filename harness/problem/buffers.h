#pragma once

// The ways in which a case's tensors may share memory, or lie in it backwards. An edit of the case
// can leave one without meaning, and the case then runs without it.

#include "harness/case/case.h"

namespace opjury::harness {

// Those of the case's `buffers` that suit its call.
Buffers fitting_buffers(const Case& test);

// Throws BadInput, with the field and the rule, unless all of them do.
void check_buffers(const Case& test);

// Whether `view` has just the elements of `whole`, in any order of its axes.
bool is_view_of(const TensorSpec& view, const TensorSpec& whole);
// The values of such a view.
Values viewed_values(const TensorSpec& view, const TensorSpec& whole, const Values& values);

// In the opposite order along these axes.
Values flipped(const Values& values, const Dims& axes);

// Keeps the buffers of `after`, an edit of `before`, in step with its inputs, and drops the rest.
void carry_buffers(const Case& before, Case& after);

// Removes inputs, and renumbers the others where the buffers name them.
void erase_inputs(Case& test, int64_t first, int64_t count);

}  // namespace opjury::harness
