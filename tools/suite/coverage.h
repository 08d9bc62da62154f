#pragma once

#include <set>
#include <string>

#include "harness/operators/operator.h"
#include "harness/problem/problem.h"

namespace opjury::harness {

// An operator whose cases take more work gets fewer.
int64_t draws_for(const Operator& op, int64_t per_weight);

// Of a valid case: its matrix features, the roles that are above 1, and those with a vector tail.
std::set<std::string> features_and_sizes(const Problem& problem);

// What a case shows, for choosing and checking the conformance suite: its broken rule, or each pair
// of its features and each size frontier that it passes. Every entry starts with the operator.
std::set<std::string> coverage_of(const Problem& problem);

}  // namespace opjury::harness
