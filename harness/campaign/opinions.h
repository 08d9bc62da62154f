#pragma once

#include "harness/campaign/jury.h"

namespace opjury::harness {

// Asks the other seats about a problem that `seat` fails, and writes into the finding what each
// said and who is outvoted.
void record_opinions(Jury& jury, size_t seat, const Problem& problem, const Failure& failure,
                     reports::Finding& finding);

}  // namespace opjury::harness
