#pragma once

// Cases as JSON.

#include <array>
#include <string>
#include <string_view>

#include "harness/case/case.h"
#include "harness/case/names.h"
#include "harness/problem/problem.h"
#include "ops/error.h"
#include "reports/json_field.h"

namespace opjury::harness {

using reports::Field;
using reports::Json;

inline constexpr std::array<std::string_view, 5> kFillNames = {"exact", "real", "special",
                                                               "classes", "structured"};
inline constexpr std::array<std::string_view, 2> kGuardNames = {"end", "start"};

// A number, "nan", "inf" or "-inf".
double read_real(const Field& field);

// Checks the form of a case, not whether its call is valid. Throws BadInput. A case of a check that
// is new here registers its operator, so no other thread may use the registry meanwhile.
Case read_case(const Field& root);
Case parse_case(std::string_view text);

// On one line, with defaults left out.
std::string case_text(const Case& test);
// The same for a file. A case of a check gets its program, so that it replays without Python.
std::string whole_case_text(const Problem& problem, Case test);

// A finding as harness/python/opjury/targets/reproduce.py takes it: `test` with all its values, and
// the error allowed to each value of each output.
std::string reproducer_input(const reports::Finding& finding, const Case& test,
                             const std::vector<std::vector<double>>& bounds);

// What inference answered: {"outputs": [...]} or {"error": ..., "rule": ...}, and a newline.
// Without `may_wrap` it is one line.
std::string outputs_text(const std::vector<TensorSpec>& outputs, bool may_wrap);
std::string rejection_text(const InvalidCall& error, bool may_wrap);

}  // namespace opjury::harness
