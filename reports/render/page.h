#pragma once

// The sections of the HTML page. Each is empty where the report has nothing for it.

#include "reports/render/markup.h"
#include "reports/render/wording.h"
#include "reports/report.h"

namespace opjury::reports::render {

Markup findings_section(const Report& report);
Markup conformance_section(const Report& report);
Markup targets_section(const Report& report);
Markup coverage_section(const Report& report);
Markup benchmarks_section(const Report& report);
Markup time_section(const Report& report);

Markup fact_list(const Facts& facts);

// A bar that fills `part` of `whole`. The number that it shows must stand beside it.
Markup bar(double part, double whole, std::string_view style);

// A table in a box that scrolls sideways, by keyboard too.
Markup scrolling_table(std::string_view style, std::string_view label, const Markup& head,
                       const Markup& rows);

}  // namespace opjury::reports::render
