#pragma once

#include <string>
#include <vector>

#include "harness/problem/problem.h"
#include "reports/report.h"

namespace opjury::harness {

// Where an output's wrong elements lie, in words: "the border", "the last channel", "everywhere".
// Nothing where none is wrong, or there is only one element.
std::string wrong_places(const Case& test, const ReferenceOutput& reference,
                         const std::vector<bool>& is_wrong, size_t output = 0);

// The part of an output around its first wrong element.
reports::Excerpt excerpt_of(const ReferenceOutput& reference, const Values& actual,
                            const std::vector<bool>& is_wrong);

}  // namespace opjury::harness
