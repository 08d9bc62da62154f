#pragma once

// Text from files, and JSON from text, with errors that say where.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "reports/json_field.h"

namespace opjury::reports {

inline constexpr int64_t kMostFileBytes = int64_t{1} << 30;
inline constexpr size_t kDeepestJson = 64;

// The whole of a file or pipe, without a byte-order mark. Throws BadInput, for the caller to add
// the file's name. `flag` is the option that sets `most_bytes`.
std::string read_text_file(const std::filesystem::path& path, int64_t most_bytes = kMostFileBytes,
                           std::string_view flag = "");

// Text that is not JSON, from `offset` on.
class BadJson : public BadInput {
 public:
  BadJson(size_t at, const std::string& cause) : BadInput(cause), offset(at) {}

  size_t offset;
};

// Reads the value that `text` starts with, and gives its length. Throws BadJson. An object keeps a
// key that it has twice, for Field to refuse.
size_t read_json_value(std::string_view text, Json& json);

// Where a field begins in the text that its document was read from.
size_t offset_of(const Route& route, std::string_view text);

// Throws BadInput with the place in the file and the cause, for the caller to add the file's name.
Json read_json_file(const std::filesystem::path& path);

// Passes a file's document to `read`. Any BadInput gains the file's name and the line.
void read_json_file(const std::filesystem::path& path,
                    const std::function<void(const Field&)>& read);

}  // namespace opjury::reports
