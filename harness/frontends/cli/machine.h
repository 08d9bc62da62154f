#pragma once

#include "reports/report.h"

namespace opjury::harness {

// Those that this process may run on.
int available_cores();

reports::Hardware this_hardware();

}  // namespace opjury::harness
