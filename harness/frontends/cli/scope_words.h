#pragma once

// A whole scope as the value of --scope, such as "conv,gemm,f32,rank4,no-invalid".

#include <string>
#include <vector>

#include "harness/problem/scope.h"

namespace opjury::harness {

// It leaves out what is the default, and says "core" for the core operators.
std::vector<std::string> scope_words(const Scope& scope);

// Throws BadInput for an unknown word.
Scope scope_from_words(const std::vector<std::string>& words);

}  // namespace opjury::harness
