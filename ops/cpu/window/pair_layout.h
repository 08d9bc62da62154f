#pragma once

// How a convolution's input is laid out for a PairUnit. A strip takes neighbouring pixels whatever
// their windows are, so padding is stored wherever skipping it would leave only short strips.

#include "ops/cpu/pairs/operands.h"
#include "ops/cpu/window/problem.h"

namespace opjury::ops::cpu {

struct PairLayout {
  PairLayout(const PairKernel& kernel, const SlidingProblem& problem);

  // Element i of one of `axes` is input first + i * step, or padding.
  struct Source {
    int64_t first = 0;
    int64_t step = 1;
  };

  // The problem's axes, over what is stored.
  SlidingAxes axes;
  std::array<Source, kPixelAxes> sources{};
  DepthBlocks blocks;
  int64_t pixel_pitch;
  // From one output's window to that of the next in its phase, along the width.
  int64_t shift = 1;
  // The taps along the width of a few channels lie end to end, and can share segments. This is how
  // many they then take, or 0.
  int64_t joined_segments = 0;
  int64_t depth;
  // Whether any padding is stored, of pixels or of channels.
  bool has_zeros;
};

}  // namespace opjury::ops::cpu
