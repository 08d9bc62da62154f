#pragma once

#include <string>

#include "oracles/naive/checks.h"

namespace opjury::naive {

struct ActivationCall {
  std::string mode;  // in lower case
  double alpha;
};

// Validates an activation and fills in `alpha`.
ActivationCall read_activation(const Checker& check);

}  // namespace opjury::naive
