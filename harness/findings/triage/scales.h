#pragma once

// The numbers along which a fault's extent is measured: a case's largest size in each role, and the
// largest entry of each other numeric attribute.

#include "harness/case/edit.h"

namespace opjury::harness {

// By the name of the role or the attribute. There are none in a call that is invalid, or has
// unknown sizes.
std::map<std::string, Extent> scales_of(const Case& test);

// The largest output size that no input has, such as a padded one. 0 if there is none.
int64_t largest_derived_size(const Case& test);

inline constexpr const char* kPlacement = "buffer placement";
// With its buffers in the usual place, unless `needs` has kPlacement.
Case as_needed(Case test, std::span<const std::string> needs);

// Whether a valid call is cheap enough to judge in passing.
bool is_quick(const Case& test);

// Nothing where that call would be invalid, or costly to judge.
std::optional<Case> with_scale(const Case& test, const std::string& name, int64_t value);

}  // namespace opjury::harness
