#pragma once

#include <filesystem>

#include "reports/json.h"

namespace opjury::reports {

// Throws BadInput with the place in the file and the cause, for the caller to add the file's name.
Json read_json_file(const std::filesystem::path& path);

}  // namespace opjury::reports
