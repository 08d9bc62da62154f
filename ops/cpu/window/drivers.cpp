// Estimates that pick a driver and its number of threads. The unit is one vector multiply-add.

#include "ops/cpu/window/drivers.h"

#include <cmath>
#include <limits>

#include "ops/cpu/window/pair_layout.h"
#include "ops/cpu/window/planes.h"

namespace opjury::ops::cpu {
namespace {

constexpr double kImpossible = std::numeric_limits<double>::infinity();

// To move one vector between an image and a buffer, as it is or transposed.
constexpr double kCopyCycles = 3;
constexpr double kTransposeCycles = 8;
// The same for images that come from beyond the L2 cache, which a transposition reads out of order.
constexpr double kFarTransposeCycles = 13;

// Products of sizes are taken as floats, which cannot overflow.
double real(int64_t count) { return static_cast<double>(count); }

// About how many of a window's taps are not in the padding, on average.
double mean_taps(const SlidingAxis& axis) {
  if (!axis.regular) return real(axis.most_taps);
  const WindowAxis& window = *axis.regular;
  double skipped = 0;
  for (const double pad : {real(window.pad_begin), real(window.pad_end)}) {
    skipped += pad / real(window.dilation) * (pad / real(window.stride) + 1) / 2;
  }
  return std::clamp(real(window.kernel) - skipped / real(axis.outputs), 1.0, real(axis.most_taps));
}

struct Extents {
  Extents(const Machine& machine, const SlidingProblem& problem)
      : lanes(real(machine.isa().arithmetic(problem.accumulator).lanes)),
        groups(real(problem.groups)),
        channels(real(problem.channels)),
        filters(real(problem.filters)),
        transpose_cycles(problem.outgrows_cache() ? kFarTransposeCycles : kTransposeCycles) {
    for (const SlidingAxis& axis : problem.axes) {
      input_pixels *= real(axis.inputs);
      output_pixels *= real(axis.outputs);
      taps *= mean_taps(axis);
    }
  }

  double vectors(double elements) const { return std::ceil(elements / lanes); }
  double channel_buffer_cycles(const Image& image, int64_t per_group) const {
    return image.channel_stride == 1 && per_group == 1 ? 0 : transpose_cycles;
  }

  double lanes;
  double groups;
  double channels;
  double filters;
  double transpose_cycles;
  double input_pixels = 1;
  double output_pixels = 1;
  double taps = 1;
};

// To move one vector of a row whose elements are this far apart.
double column_buffer_cycles(const Extents& size, int64_t stride, int64_t widest_by_vectors) {
  return stride <= widest_by_vectors ? kCopyCycles * std::max(real(stride), 1.0) : 2 * size.lanes;
}

// Setting out on a plane. Small tests ignore it, to reach the drivers that large planes take.
double plane_cycles(const Machine& machine) { return machine.splits_finely() ? 0 : 250; }

bool can_copy_planes(const SlidingProblem& problem) {
  return problem.op == WindowOp::convolve &&
         std::all_of(problem.axes.begin() + kDepth, problem.axes.end(), can_pad);
}

}  // namespace

bool multiplies_by_twos(const Machine& machine, const SlidingProblem& problem) {
  const Arithmetic& arithmetic = machine.isa().arithmetic(problem.accumulator);
  // A short sum would not repay the adding of neighbouring lanes.
  return arithmetic.multiply_by_twos != nullptr && problem.channels % 2 == 0 &&
         2 * problem.filters <= arithmetic.panel_vectors * arithmetic.lanes &&
         problem.channels * problem.operands.taps() >= 32;
}

double cycles_across_filters(const Machine& machine, const SlidingProblem& problem) {
  if (problem.op != WindowOp::convolve) return kImpossible;
  const Extents size(machine, problem);
  // A panel of one vector spends a load on each multiply-add, and each tap restarts a loop.
  const double per_pixel =
      std::max(size.vectors(size.filters), 1.125) * size.taps * (size.channels + 0.25) +
      size.vectors(size.filters) * (4 + size.channel_buffer_cycles(problem.y, 1));
  // With few pixels, reading the weights takes longer than using them.
  return size.groups * (std::max(size.output_pixels, 3.0) * per_pixel +
                        size.input_pixels * size.channels / size.lanes *
                            size.channel_buffer_cycles(problem.x, 1));
}

double cycles_across_groups(const Machine& machine, const SlidingProblem& problem) {
  const Extents size(machine, problem);
  // Without chains, a convolution's neighbouring outputs share no loads.
  const WindowAxis width = problem.regular_axis(kWidth);
  const double per_tap =
      problem.op == WindowOp::convolve && width.stride != width.dilation ? 1.7 : 1.3;
  const double per_output = per_tap * size.taps * size.channels + 2 +
                            size.channel_buffer_cycles(problem.y, problem.filters);
  const double per_input = size.channel_buffer_cycles(problem.x, problem.channels);
  return size.vectors(size.groups) * (size.output_pixels * size.filters * per_output +
                                      size.input_pixels * size.channels * per_input);
}

double cycles_across_channels(const Machine& machine, const SlidingProblem& problem) {
  const int64_t lanes = machine.isa().arithmetic(problem.accumulator).lanes;
  const int64_t group = problem.channels;
  if (group != problem.filters || group == 1 || group >= lanes || lanes % group != 0 ||
      problem.groups % (lanes / group) != 0) {
    return kImpossible;
  }
  const Extents size(machine, problem);
  const double per_output =
      size.channels * (size.taps + 1) + size.channel_buffer_cycles(problem.y, 1);
  return size.vectors(size.groups * size.channels) *
         (size.output_pixels * per_output +
          size.input_pixels * size.channel_buffer_cycles(problem.x, 1));
}

double cycles_across_columns(const Machine& machine, const SlidingProblem& problem) {
  if (!can_copy_planes(problem)) return kImpossible;
  const Extents size(machine, problem);
  const WindowAxis depth = problem.regular_axis(kDepth);
  const WindowAxis height = problem.regular_axis(kHeight);
  const WindowAxis width = problem.regular_axis(kWidth);
  const double buffered = real(depth.output) * real(depth.kernel) *
                          real(height.output * height.stride + kernel_reach(height)) *
                          real(width.stride) *
                          size.vectors(real(width.output + kernel_reach(width) / width.stride));
  const double per_input = column_buffer_cycles(size, problem.x.strides[kWidth] * width.stride, 2);
  // Unaligned loads are the limit, unless chains of taps share them.
  const double per_tap =
      height.stride == height.dilation && height.kernel >= 3 && height.output >= 3 ? 1.2 : 1.7;
  const double per_output = per_tap * real(problem.operands.taps()) * size.channels +
                            column_buffer_cycles(size, problem.y.strides[kWidth], 1);
  const double outputs = real(depth.output * height.output) * size.vectors(real(width.output));
  return real(problem.axes[kBatch].outputs) * size.groups *
         (plane_cycles(machine) + buffered * size.channels * per_input +
          outputs * size.filters * per_output);
}

double cycles_across_pixels(const Machine& machine, const SlidingProblem& problem) {
  const Extents size(machine, problem);
  const WindowAxis height = problem.regular_axis(kHeight);
  const WindowAxis width = problem.regular_axis(kWidth);
  const Image& y = problem.y;
  const double plane = real(height.output * width.output);
  if (!can_copy_planes(problem) || plane < size.lanes || y.strides[kWidth] != 1 ||
      (height.output > 1 && y.strides[kHeight] != width.output)) {
    return kImpossible;
  }
  const CopiedAxis rows = CopiedAxis::by_phase(height);
  const double copies = size.channels * real(problem.operands.kernel[kDepth]) *
                        real(rows.copies()) * real(width.kernel);
  const double room = real(Machine::l2_bytes() / 4 / size_of(problem.accumulator)) / copies;
  const double least_tile =
      height.output == 1 ? 4 * size.lanes : real(2 * rows.halo() + 1) * real(width.output);
  if (least_tile > 2 * room) return kImpossible;
  const double tiles = std::ceil(plane / room);
  const double copied =
      (real(height.output) + tiles * real(rows.halo())) * size.vectors(real(width.output));
  const int64_t step = problem.x.strides[kWidth] * width.stride;
  const double per_copy = problem.is_pointwise_row()                    ? 1
                          : step > 2 || real(width.output) < size.lanes ? 2 * size.lanes
                                                                        : 4 + 4 * real(step);
  // Unaligned loads are the limit for fewer than three filters.
  const double per_vector =
      std::max(size.filters, 3.0) * real(problem.operands.taps()) * size.channels +
      4 * size.filters;
  return size.output_pixels / plane * size.groups *
         (plane_cycles(machine) + (size.vectors(plane) + (tiles - 1) / 2) * per_vector +
          copies * copied * per_copy);
}

double cycles_separably(const Machine& machine, const SlidingProblem& problem) {
  const Extents size(machine, problem);
  const WindowAxis width = problem.regular_axis(kWidth);
  if (problem.op == WindowOp::convolve || problem.indices || !can_pad(problem.axes[kWidth]) ||
      width.stride > 2 || real(width.input) < size.lanes) {
    return kImpossible;
  }
  const double per_input = problem.x.strides[kWidth] == 1 ? 1.5 : 2 * size.lanes;
  const double down =
      (real(problem.axes[kDepth].most_taps * problem.axes[kHeight].most_taps) * per_input +
       kCopyCycles) *
      size.vectors(real(width.input));
  // Windows of up to three taps have loops of their own.
  const double across = ((width.kernel <= 3 ? 1.5 : 4) * real(width.kernel * width.stride) +
                         column_buffer_cycles(size, problem.y.strides[kWidth], 1)) *
                        size.vectors(real(width.output));
  return size.groups * (real(problem.axes[kBatch].outputs) * plane_cycles(machine) +
                        size.output_pixels / real(width.output) * (down + across));
}

double cycles_in_pairs(const Machine& machine, const SlidingProblem& problem) {
  const PairKernel* kernel = machine.pair_kernel();
  const PairLayout layout(*kernel, problem);
  const Extents size(machine, problem);
  const SlidingAxis& width = layout.axes[kWidth];
  double segments = real(layout.blocks.count()) * mean_taps(layout.axes[kDepth]) *
                    mean_taps(layout.axes[kHeight]);
  segments *= layout.joined_segments > 0 ? real(layout.joined_segments) : mean_taps(width);
  // A strip ends with its row, or runs on through the inputs that start no window.
  const int64_t run = divide_up(width.outputs, width.period);
  const double slots = std::min(real(round_up(run, kernel->strip_rows)),
                                std::max(1.0, layout.axes[kHeight].pace) *
                                    std::max(real(run), real(width.inputs / layout.shift)));
  const double rows =
      std::max({size.output_pixels * slots / real(run), real(kernel->strip_rows), 3.0});
  const auto moving = [](const Image& image, int64_t per_group) {
    return real(divide_up(per_group, kPairLanes)) * (image.channel_stride <= 1 ? 3 : 8);
  };
  const double vectors = std::max(real(divide_up(problem.filters, kPairLanes)), 1.125);
  return size.groups * (rows * vectors * segments * kernel->segment_cycles(layout.depth) +
                        size.input_pixels * moving(problem.x, problem.channels) +
                        size.output_pixels * moving(problem.y, problem.filters));
}

Kernel slide_fastest(const Machine& machine, const SlidingProblem& problem) {
  using Choice = std::pair<double, Kernel (*)(const Machine&, const SlidingProblem&)>;
  const std::array choices = {
      Choice{cycles_across_filters(machine, problem), slide_across_filters},
      Choice{cycles_across_groups(machine, problem), slide_across_groups},
      Choice{cycles_across_channels(machine, problem), slide_across_channels},
      Choice{cycles_across_columns(machine, problem), slide_across_columns},
      Choice{cycles_across_pixels(machine, problem), slide_across_pixels},
      Choice{cycles_separably(machine, problem), slide_separably}};
  const Choice best = std::ranges::min(choices, {}, &Choice::first);
  if (machine.pair_kernel() != nullptr) {
    // The others widen the input and round the output. Small tests take no notice of the cost.
    const Extents size(machine, problem);
    const double converting =
        kCopyCycles * size.groups / size.lanes *
        (size.input_pixels * size.channels + size.output_pixels * size.filters);
    if (machine.splits_finely() || cycles_in_pairs(machine, problem) < best.first + converting)
      return slide_in_pairs(machine, problem);
  }
  return best.second(machine, problem);
}

}  // namespace opjury::ops::cpu
