#pragma once

#include "harness/findings/triage/failed_case.h"
#include "harness/judge/worker_set.h"

namespace opjury::harness {

// The one declaration with which a user's target would fail neither `shrunk`, the case of
// `finding`, nor the original case. It is written as the target's source would have it. Empty if
// there is none.
std::string explaining_declaration(WorkerSet& workers, const FailedCase& failed, const Case& shrunk,
                                   const reports::Finding& finding);

}  // namespace opjury::harness
