#pragma once

#include <deque>
#include <set>

#include "harness/operators/operator.h"

namespace opjury::harness {

// The built-in operators, and then those that were added.
const std::deque<Operator>& operators();
std::vector<std::string_view> operator_names();

// Throws BadInput for a name that is no operator.
const Operator& operator_named(std::string_view name);

// No other thread may use the registry meanwhile. Throws BadInput for a name that is taken.
void add_operator(Operator added);

// The names of those that are `is_core`.
std::set<std::string> core_operators();

// Where the registry starts from. These two are defined in builtin/list.cpp.
std::deque<Operator> builtin_operators();
// Its calls lend their fill and their way of running to the neighbours of saved cases.
const Operator& plainest_operator();

}  // namespace opjury::harness
