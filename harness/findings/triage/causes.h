#pragma once

// Shrinking leaves a finding for each set of needs, and one cause often shows in several. This puts
// them together for the reader. Each form stays whole, and is accepted or compared by itself.

#include <set>
#include <vector>

#include "reports/report.h"

namespace opjury::harness {

// One finding for each cause, with the others as its `other_forms`. The most severe come first.
// `forms` have none of their own. Those whose ids are in `apart` each stay a finding.
std::vector<reports::Finding> by_cause(std::vector<reports::Finding> forms,
                                       const std::set<std::string>& apart = {});

// The inverse.
std::vector<reports::Finding> each_form(std::vector<reports::Finding> findings);

}  // namespace opjury::harness
