#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "harness/case/case.h"

namespace opjury::harness {

// The most that a user's file, and each case in it, may ask for. INT64_MAX is no limit.
// The released generators keep within the defaults, so lowering one would change their cases.
struct Limits {
  // The oracle holds 32 bytes for each output element, and does some 5e8 terms a second.
  int64_t elements = int64_t{1} << 28;
  int64_t work = int64_t{1} << 36;
  // Of memory. Wide gaps are left unmapped, and do not count.
  int64_t buffer_bytes = int64_t{1} << 33;
  int64_t file_bytes = int64_t{1} << 30;
};

// For cases that are not run as they are.
inline constexpr Limits kAnySize{INT64_MAX, INT64_MAX, INT64_MAX};

inline constexpr const char* kElementsFlag = "--max-elements";
inline constexpr const char* kWorkFlag = "--max-work";
inline constexpr const char* kBufferBytesFlag = "--max-bytes";
inline constexpr const char* kFileBytesFlag = "--max-file-size";

// Throws BadInput for a case past them. It allocates no tensor.
void check_limits(const Case& test, const Limits& limits);
bool is_within(const Case& test, const Limits& limits);

// The whole of a file or pipe, without a byte-order mark. Throws BadInput, which leaves out the
// path.
std::string read_text_file(const std::filesystem::path& path, const Limits& limits);

// The flags that set those of `limits` that are not the defaults.
std::vector<std::string> limit_words(const Limits& limits);

}  // namespace opjury::harness
