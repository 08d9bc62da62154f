#pragma once

#include <string>

#include "ops/call.h"

namespace opjury::naive {

struct ActivationCall {
  std::string mode;  // in lower case
  double alpha;
};

// Validates an activation and fills in its defaults.
ActivationCall read_activation(const Call& call);

}  // namespace opjury::naive
