#pragma once

#include "reports/report.h"

namespace opjury::reports {

// The commands' exit statuses.
inline constexpr int kNothingDiverged = 0;
inline constexpr int kDiverged = 1;
inline constexpr int kCouldNotRun = 2;

int exit_status(const Report& report);

}  // namespace opjury::reports
