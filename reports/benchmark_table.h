#pragma once

#include <string>

#include "reports/report.h"

namespace opjury::reports {

// Median times, shares of the peak and first calls, with ratios to the first target; then geometric
// means for each family of operators.
std::string benchmark_table(const Report& report);

}  // namespace opjury::reports
