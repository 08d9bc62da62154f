#pragma once

// A report for CI servers and for people; docs/reference/reports.md describes each form. All three
// are valid UTF-8, whatever bytes the report holds.

#include <string>

#include "reports/report.h"

namespace opjury::reports {

std::string junit_text(const Report& report);

// Short enough for a comment on GitHub, however large the report.
std::string markdown_text(const Report& report);

// One page, which needs no other file.
std::string html_text(const Report& report);

}  // namespace opjury::reports
