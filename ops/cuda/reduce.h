#pragma once

#include "ops/cuda/kernels.h"

namespace opjury::ops::cuda {

// The mean of each channel of each image: a pool with one window that covers the input.
Kernel prepare_global_average(const Request& request, int64_t spatial_axes);

}  // namespace opjury::ops::cuda
