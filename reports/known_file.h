#pragma once

#include <filesystem>

#include "reports/report.h"

namespace opjury::reports {

// Adds an entry to a file of known findings, which need not exist yet, and keeps all else that the
// file says. Where it has this id already, only the reason changes, and the result is false.
bool add_known_finding(const std::filesystem::path& path, const KnownFinding& entry);

}  // namespace opjury::reports
