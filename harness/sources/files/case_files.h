#pragma once

// Cases from files: a case, a list of cases, one a line, a finding, a report, or a folder of them.

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "harness/problem/limits.h"
#include "reports/report.h"

namespace opjury::harness {

struct SavedCase {
  Case test;
  std::string place;  // "cases.jsonl:12", or the path alone of a file that holds nothing else
  // Of a finding: whom it was against, and what went wrong.
  std::optional<reports::Finding> finding{};
};

struct SavedCases {
  std::vector<SavedCase> cases;
  // One for each file or line that could not be read. The others are still there.
  std::vector<std::string> errors;
};

SavedCases load_cases(std::span<const std::string> paths, const Limits& limits = {});
// Of the text of a file that has this name.
SavedCases parse_cases(std::string_view text, const std::string& name, const Limits& limits = {});

}  // namespace opjury::harness
