#pragma once

#include <string>

#include "reports/report.h"

namespace opjury::harness {

// Sets the report's `comparison`, and each finding's `in_baseline`.
void compare_with(const reports::Report& baseline, const std::string& baseline_path,
                  reports::Report& report);

}  // namespace opjury::harness
