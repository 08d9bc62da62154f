// Convolution as an implicit GEMM: a region's pixels are the rows, the filters of a group are the
// columns, and the taps and channels are the depth. No im2col matrix is ever formed.

#include <numeric>

#include "ops/cpu/panels.h"
#include "ops/cpu/window/drivers.h"
#include "ops/cpu/window/tiles.h"

namespace opjury::ops::cpu {
namespace {

class AcrossFilters {
 public:
  AcrossFilters(const Machine& machine, const SlidingProblem& problem)
      : isa_(machine.isa()),
        accumulator_(problem.accumulator),
        arithmetic_(isa_.arithmetic(accumulator_)),
        groups_(problem.groups),
        channels_(problem.channels),
        filters_(problem.filters),
        panels_(arithmetic_, filters_, problem.operands.taps() * channels_),
        weight_strides_(problem.operands.packed_strides(channels_ * panels_.width())),
        x_{problem.x},
        y_{problem.y},
        threads_(machine.threads_for(problem.terms() /
                                     static_cast<double>(std::min(filters_, arithmetic_.lanes)))) {
    pack(problem.operands);
    if (x_.image.dtype != accumulator_ || x_.image.channel_stride > 1)
      x_.pitch = groups_ * channels_;
    if (y_.image.dtype != accumulator_ || y_.image.channel_stride != 1 || panels_.is_ragged())
      y_.pitch = panels_.width();
    choose_blocks(machine, problem);
  }

  void run(Tensors inputs, Tensors outputs) const {
    parallel_for(threads_, tiling_.size() * panel_shares_, [&](Range tasks) {
      Tile tile(isa_, tiling_, accumulator_, x_, y_);
      for (int64_t task = tasks.begin; task < tasks.end; ++task) {
        tile.move_to(task % tiling_.size());
        const Address x =
            tile.read(address_of(inputs[0]), {{groups_ * channels_, x_.image.channel_stride, 1}});
        const Range share =
            share_of(groups_ * panels_.count(), task / tiling_.size(), panel_shares_);
        for (int64_t panel = share.begin; panel < share.end; ++panel)
          convolve_panel(tile, x, address_of(outputs[0]), panel);
      }
    });
  }

 private:
  // Weights become [group][panel][tap][channel][filter], and the bias [group][panel][filter].
  void pack(const Filters& operands) {
    const int64_t bias_pitch = panels_.count() * panels_.width();
    weights_ = Buffer(accumulator_, groups_ * panels_.elements());
    bias_ = Buffer(accumulator_, groups_ * bias_pitch);
    if (panels_.is_ragged()) weights_.clear();
    bias_.clear();
    LoopNest loops = operands.packing_loops(channels_ * panels_.width());
    loops.push({groups_, operands.group_stride, panels_.elements()});
    loops.push({channels_, operands.channel_stride, panels_.width()});
    panels_.pack(isa_, operands.weights, operands.filter_stride, loops, weights_.start());
    if (!operands.bias) return;
    copy_elements(isa_, *operands.bias, bias_.start(),
                  {{groups_, filters_ * operands.bias_stride, bias_pitch},
                   {filters_, operands.bias_stride, 1}});
  }

  void choose_blocks(const Machine& machine, const SlidingProblem& problem) {
    const int64_t size = size_of(accumulator_);
    // The part of a panel that every pixel of a tile meets in turn stays in the L2 cache.
    const int64_t channel_bytes = problem.operands.taps() * panels_.width() * size;
    const int64_t most_channels = machine.block_size(
        channels_, std::max<int64_t>(16, Machine::l2_bytes() / 4 / channel_bytes));
    channel_blocks_ = divide_up(channels_, most_channels);

    // Threads split whichever is larger, the weights or the input, and each reads all of the other.
    int64_t input_elements = channels_;
    for (const SlidingAxis& axis : problem.axes) input_elements *= axis.inputs;
    if (panels_.elements() > input_elements)
      panel_shares_ = std::gcd<int64_t>(threads_, groups_ * panels_.count());
    tiling_ = Tiling(machine, problem.axes,
                     {.bytes = Machine::l2_bytes() / 2,
                      .input_pixel_bytes = groups_ * channels_ * size,
                      .output_pixel_bytes = panels_.width() * size,
                      .least_pixels = 96,
                      .threads = threads_ / panel_shares_});
  }

  // `index` counts the panels of all groups.
  void convolve_panel(Tile& tile, Address x, Address y, int64_t index) const {
    const int64_t group = index / panels_.count();
    const int64_t panel = index % panels_.count();
    const int64_t channel_stride = x_.pitch == 0 ? x_.image.channel_stride : 1;
    y = y + (group * filters_ + panel * panels_.width()) * y_.image.channel_stride;
    for (int64_t block = 0; block < channel_blocks_; ++block) {
      const Range channels = share_of(channels_, block, channel_blocks_);
      for (const Region& region : tile.regions()) {
        LoopNest loops = tile.tap_loops(region, weight_strides_);
        loops.push({channels.size(), channel_stride, panels_.width()});
        const bool has_taps = loops.steps() > 0;
        const Loop depth = loops.merge().take_innermost();
        const Offsets start{
            (group * channels_ + channels.begin) * channel_stride,
            Tile::first_weight(region, weight_strides_) + channels.begin * panels_.width()};
        arithmetic_.multiply(
            {.scalars = x.bytes,
             .scalar_rows = region.input_pixels,
             .vectors = (weights_ + index * panels_.panel_elements()).bytes,
             .sums = tile.place(y).bytes,
             .sum_rows = region.output_pixels,
             .initial = block == 0 ? (bias_ + index * panels_.width()).bytes : nullptr,
             .segments = has_taps ? tile.list_taps(loops, start) : std::span<const Offsets>(),
             .depth = depth,
             .rows = region.pixels,
             .panel_vectors = panels_.vectors(panel)});
      }
    }
    tile.write_back(y, {{panels_.columns(panel), 1, y_.image.channel_stride}});
  }

  const Primitives& isa_;
  DType accumulator_;
  const Arithmetic& arithmetic_;
  int64_t groups_;
  int64_t channels_;
  int64_t filters_;
  Panels panels_;
  PixelDims weight_strides_;
  ImageAccess x_;
  ImageAccess y_;
  int threads_;
  Buffer weights_;
  Buffer bias_;
  int64_t channel_blocks_ = 1;
  int64_t panel_shares_ = 1;
  Tiling tiling_;
};

}  // namespace

Kernel slide_across_filters(const Machine& machine, const SlidingProblem& problem) {
  return make_kernel<AcrossFilters>(machine, problem);
}

}  // namespace opjury::ops::cpu
