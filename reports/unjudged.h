#pragma once

// What a run left unjudged, in sentences.

#include "reports/report.h"

namespace opjury::reports {

// The declared variants of a target that gave no answer of substance, though others did.
std::vector<std::string> unjudged_variants(const Participant& target);

// Each is a reason why the run has not done its job: a target or a variant that judged nothing of
// substance, or less than `min_judged`.
std::vector<std::string> unjudged_errors(const Report& report);

// What a reader must know before trusting a pass, where there is no such error.
std::vector<std::string> unjudged_notices(const Report& report);

}  // namespace opjury::reports
