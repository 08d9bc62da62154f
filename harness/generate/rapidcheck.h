#pragma once

// The generators as RapidCheck sees them. Only tests and rapidcheck.cpp include this heavy header.

#include <rapidcheck/Gen.h>

#include "harness/generate/generator.h"

namespace opjury::harness {

// Cases that shrink by the harness's own simplifications. `generator` must outlive the result.
rc::Gen<Case> arbitrary_cases(const Generator& generator);

}  // namespace opjury::harness
