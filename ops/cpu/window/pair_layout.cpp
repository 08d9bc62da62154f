#include "ops/cpu/window/pair_layout.h"

#include <numeric>

namespace opjury::ops::cpu {
namespace {

// Only the inputs that some tap reads are stored.
SlidingAxis padded_forward(const WindowAxis& window, PairLayout::Source& source) {
  const int64_t spacing = window.kernel == 1 ? window.stride : window.dilation;
  source = {-window.pad_begin, std::gcd(window.stride, spacing)};
  WindowAxis stored{.output = window.output,
                    .kernel = window.kernel,
                    .stride = window.stride / source.step,
                    .dilation = spacing / source.step};
  stored.input = (stored.output - 1) * stored.stride + kernel_reach(stored) + 1;
  return conv_axis(stored);
}

SlidingAxis padded_transposed(WindowAxis window, PairLayout::Source& source) {
  source.first = -divide_up(kernel_reach(window), window.stride);
  window.pad_begin -= source.first * window.stride;
  window.input = (window.output - 1 + window.pad_begin) / window.stride + 1;
  return transposed_conv_axis(window);
}

// The fewest equal segments that take a row of a window, if they are fewer than its taps.
int64_t segments_when_joined(const SlidingAxis& width, const DepthBlocks& blocks) {
  if (blocks.count() > 1 || !can_pad(width) || !width.regular || width.regular->dilation != 1)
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
    const bool has_short_strips =
        std::abs(axis.input_step) < divide_up(4 * (kernel.strip_rows - 1), inner_outputs);
    const bool must_pad = i == kWidth && joined_segments > 0;
    if (axis.transposed && has_short_strips && is_moderate(*axis.transposed)) {
      axes[i] = padded_transposed(*axis.transposed, sources[i]);
    } else if (axis.regular && can_pad(axis) &&
               (has_short_strips || must_pad || axis.regular->kernel == 1)) {
      axes[i] = padded_forward(*axis.regular, sources[i]);
    }
    const Range inside =
        steps_inside(sources[i].first, sources[i].step, axes[i].inputs, axis.inputs);
    has_zeros |= inside.size() < axes[i].inputs;
    inner_outputs *= divide_up(axis.outputs, axis.period);
  }
  if (const std::optional<WindowAxis>& width = axes[kWidth].regular)
    shift = std::min(width->stride, width->input);
}

}  // namespace opjury::ops::cpu
