#pragma once

#include <algorithm>
#include <cctype>
#include <string_view>

namespace opjury::harness {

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
