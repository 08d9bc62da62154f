#pragma once

// The tables of an implicit GEMM: its phases, and each step along their depth.

#include <optional>
#include <vector>

#include "ops/cuda/device/implicit_gemm.h"

namespace opjury::ops::cuda {

struct GemmSteps {
  std::vector<Phase> phases;
  std::vector<Step> steps;
  // For Packing: channels_per_step of them for each step but the spare ones.
  std::vector<int64_t> row_offsets;
};

// Nothing where there are too many phases, steps, or taps that can miss the input. The window must
// have small images.
std::optional<GemmSteps> gemm_steps(const Window& window);

}  // namespace opjury::ops::cuda
