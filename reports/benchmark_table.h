#pragma once

#include <string>
#include <vector>

#include "reports/report.h"

namespace opjury::reports {

// The report's targets, then any that only its benchmarks name.
std::vector<Participant> timed_targets(const Report& report);

// Median times, shares of the peak and first calls, with ratios to the first target; then the
// variants that were fastest, and geometric means for each family of operators and each dtype.
std::string benchmark_table(const Report& report);

}  // namespace opjury::reports
