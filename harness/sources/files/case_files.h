#pragma once

// Cases from files: a case, a list of cases, one a line, a finding, a report, or a folder of them.

#include <algorithm>
#include <cctype>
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

inline constexpr size_t kSha1Digits = 40;

// libFuzzer names an input by its SHA-1, after a prefix such as "crash-" if it failed.
inline bool is_libfuzzer_file(std::string_view name) {
  return name.size() >= kSha1Digits &&
         std::ranges::all_of(name.substr(name.size() - kSha1Digits),
                             [](unsigned char digit) { return std::isxdigit(digit) != 0; });
}

inline bool is_libfuzzer_failure(std::string_view name) {
  return is_libfuzzer_file(name) && name.size() > kSha1Digits;
}

}  // namespace opjury::harness
