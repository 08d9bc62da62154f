#pragma once

#include <string>

#include "reports/report.h"

namespace opjury::reports {

// Median times and, against the first target, ratios with their geometric mean by operator.
std::string benchmark_table(const Report& report);

}  // namespace opjury::reports
