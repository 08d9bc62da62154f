#pragma once

#include <string>
#include <vector>

#include "ops/call.h"

namespace opjury::harness {

// What a library that takes only a batch and explicit pads never sees of a valid call.
std::vector<std::string> window_rewritings(const Call& call);

}  // namespace opjury::harness
