#pragma once

// Shrinking the calls that come before a case.

#include "harness/findings/shrink/shrinker.h"

namespace opjury::harness {

// Drops as many earlier calls as it can, by delta debugging. `test` holds the best so far.
void shorten_history(Case& test, const std::function<bool(const Case&)>& still_fails);

// `earlier` with the edits that made `after` out of `before`, wherever it agreed with `before`. A
// stale cache needs two calls that are alike, so neither can be made smaller alone.
Case carry_edits(const Case& before, const Case& after, const Case& earlier);

}  // namespace opjury::harness
