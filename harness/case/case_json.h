#pragma once

// Cases as JSON.

#include <array>
#include <string>
#include <string_view>

#include "harness/case/json_field.h"
#include "ops/error.h"

namespace opjury::harness {

inline constexpr std::array<std::string_view, 3> kFillNames = {"exact", "real", "special"};
inline constexpr std::array<std::string_view, 2> kGuardNames = {"end", "start"};

// Checks the form of a case, not whether its call is valid. Throws BadInput.
Case read_case(const Field& root);
Case parse_case(std::string_view text);

// On one line, with defaults left out.
std::string case_text(const Case& test);

// What inference answered: {"outputs": [...]} or {"error": ..., "rule": ...}, and a newline.
// Without `may_wrap` it is one line.
std::string outputs_text(const std::vector<TensorSpec>& outputs, bool may_wrap);
std::string rejection_text(const InvalidCall& error, bool may_wrap);

// Throws BadInput for a name that is no dtype.
DType dtype_named(const std::string& name);

}  // namespace opjury::harness
