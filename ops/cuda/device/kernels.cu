// Every kernel, as one translation unit: CUDA's headers take longer to compile than most of them.

#include "ops/cuda/device/copy.cuh"
#include "ops/cuda/device/eigh.cuh"
#include "ops/cuda/device/elementwise.cuh"
#include "ops/cuda/device/implicit_gemm.cuh"
#include "ops/cuda/device/inverse.cuh"
#include "ops/cuda/device/reduce.cuh"
#include "ops/cuda/device/stencil.cuh"
#include "ops/cuda/device/window.cuh"
