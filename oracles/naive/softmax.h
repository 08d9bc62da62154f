#pragma once

#include "oracles/naive/naive.h"

namespace opjury::naive {

extern const Oracle kSoftmax;

}  // namespace opjury::naive
