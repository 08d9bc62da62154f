#pragma once

#include "oracles/naive/naive.h"
#include "oracles/naive/windows.h"

namespace opjury::naive {

// Fills `y` as the plain loops of a convolution would, through BlockedSums.
void convolve_in_blocks(const Geometry& geometry, bool is_transposed, Inputs inputs,
                        ReferenceOutput& y);

}  // namespace opjury::naive
