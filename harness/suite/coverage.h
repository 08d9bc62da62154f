#pragma once

#include <set>
#include <string>

#include "harness/judge/problem.h"

namespace opjury::harness {

// What a case shows, for choosing and checking the conformance suite: its broken rule, or each pair
// of its features and each size frontier that it passes. Every entry starts with the operator.
std::set<std::string> coverage_of(const Problem& problem);

}  // namespace opjury::harness
