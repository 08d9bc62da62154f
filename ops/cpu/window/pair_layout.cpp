#include "ops/cpu/window/pair_layout.h"

#include <numeric>

namespace opjury::ops::cpu {
namespace {

struct PaddedAxis {
  SlidingAxis axis;
  PairLayout::Source source;
};

// Only the inputs that some tap reads are stored.
PaddedAxis padded_forward(const WindowAxis& window) {
  const int64_t spacing = window.kernel == 1 ? window.stride : window.dilation;
  const int64_t step = std::gcd(window.stride, spacing);
  WindowAxis stored{.output = window.output,
                    .kernel = window.kernel,
                    .stride = window.stride / step,
                    .dilation = spacing / step};
  stored.input = (stored.output - 1) * stored.stride + kernel_reach(stored) + 1;
  return {conv_axis(stored), {-window.pad_begin, step}};
}

PaddedAxis padded_transposed(WindowAxis window) {
  const int64_t margin = divide_up(kernel_reach(window), window.stride);
  window.pad_begin += margin * window.stride;
  window.input = (window.output - 1 + window.pad_begin) / window.stride + 1;
  return {transposed_conv_axis(window), {-margin, 1}};
}

// The fewest equal segments that take a row of a window, if they are fewer than its taps.
int64_t segments_when_joined(const SlidingAxis& width, const DepthBlocks& blocks) {
  if (blocks.count() > 1 || !width.regular || !is_moderate(*width.regular) ||
      width.regular->dilation != 1)
    return 0;
  const int64_t pairs = width.regular->kernel * blocks.size() / 2;
  int64_t segments = divide_up(2 * pairs, kMostPairDepth);
  while (pairs % segments != 0) ++segments;
  return segments < width.regular->kernel ? segments : 0;
}

}  // namespace

PairLayout::PairLayout(const PairKernel& kernel, const SlidingProblem& problem)
    : axes(problem.axes),
      blocks(kernel, problem.channels),
      pixel_pitch(blocks.row_pitch()),
      joined_segments(segments_when_joined(axes[kWidth], blocks)),
      depth(blocks.size()),
      has_zeros(blocks.needs_zeros()) {
  if (joined_segments > 0) {
    pixel_pitch = blocks.size();
    depth = problem.operands.kernel[kWidth] * pixel_pitch / joined_segments;
  }
  // The pixels that share a window on one axis, for each step of its taps.
  int64_t inner_outputs = 1;
  for (int i = kWidth; i > kBatch; --i) {
    const SlidingAxis& axis = problem.axes[i];
    const WindowAxis window = axis.regular ? *axis.regular : axis.transposed.value_or(WindowAxis{});
    const bool has_short_strips =
        std::abs(axis.input_step) < divide_up(4 * (kernel.strip_rows - 1), inner_outputs);
    const bool must_pad = i == kWidth && joined_segments > 0;
    inner_outputs *= divide_up(axis.outputs, axis.period);
    if (!is_moderate(window) || !(has_short_strips || must_pad || window.kernel == 1)) continue;
    const PaddedAxis padded = axis.regular ? padded_forward(window) : padded_transposed(window);
    const int64_t stored = padded.axis.inputs;
    // What each axis adds to the buffer multiplies.
    if (!must_pad && stored > axis.inputs + axis.outputs + window.kernel) continue;
    has_zeros |=
        steps_inside(padded.source.first, padded.source.step, stored, axis.inputs).size() < stored;
    axes[i] = padded.axis;
    sources[i] = padded.source;
  }
  if (const std::optional<WindowAxis>& width = axes[kWidth].regular)
    shift = std::min(width->stride, width->input);
}

}  // namespace opjury::ops::cpu
