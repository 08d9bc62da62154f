#pragma once

#include "harness/case/case.h"

namespace opjury::harness {

// The most that a saved case may ask for.
struct Limits {
  // The oracle holds 32 bytes for each output element, and does some 5e8 terms a second.
  double elements = 0x1p27;
  double buffer_bytes = 0x1p32;
  double work = 0x1p36;
};

// Throws BadInput for a case past them. It allocates no tensor.
void check_limits(const Case& test, const Limits& limits);

}  // namespace opjury::harness
