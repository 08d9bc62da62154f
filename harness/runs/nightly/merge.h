#pragma once

#include "harness/runs/nightly/parts.h"

namespace opjury::harness {

// Sums the counts, and groups the findings of one fault under its smallest case. Cases that two
// reports share are counted once. Whatever keeps the result from being one whole run is among its
// warnings. A lone report of a whole run comes back as it is.
reports::Report merge_reports(LoadedReports inputs);

}  // namespace opjury::harness
