// The kernels' own source, compiled for the host.

#include "ops/cuda/device/kernels.cu"
