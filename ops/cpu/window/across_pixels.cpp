// Channels-first convolution as a GEMM that needs no transposing: the filters of a group are the
// rows, and a tile's pixels, in the order of the output's memory, are the columns.
//
// The input is copied once for each tap along the width, in rows as long as the output's. A tap
// down the height is then only an offset. A pointwise convolution needs no copy at all.

#include <numeric>
#include <vector>

#include "ops/cpu/copy.h"
#include "ops/cpu/tasks.h"
#include "ops/cpu/window/drivers.h"
#include "ops/cpu/window/planes.h"

namespace opjury::ops::cpu {
namespace {

// A tile is whole rows, or a part of the only row, so it is contiguous in the output.
PlaneLayout lay_out_pixels(const Machine& machine, const SlidingProblem& problem, int threads) {
  const Arithmetic& arithmetic = machine.isa().arithmetic(problem.accumulator);
  const int64_t lanes = arithmetic.lanes;
  const int64_t panel = arithmetic.panel_vectors * lanes;
  CopiedAxis height = CopiedAxis::by_phase(problem.regular_axis(kHeight));
  CopiedAxis width = CopiedAxis::by_tap(problem.regular_axis(kWidth));
  const int64_t rows = height.window().output;
  const int64_t columns = width.window().output;
  const int64_t copies =
      problem.channels * problem.operands.kernel[kDepth] * height.copies() * width.copies();
  const int64_t buffered_sums = problem.y.dtype == problem.accumulator ? 0 : problem.filters;
  const int64_t pixel_bytes = (copies + buffered_sums) * size_of(problem.accumulator);
  const int64_t most_pixels = std::clamp(Machine::l2_bytes() / 4 / pixel_bytes, panel, 16 * panel);
  int64_t tiles = divide_up(rows * columns, machine.block_size(rows * columns, most_pixels));
  const int64_t planes =
      problem.axes[kBatch].outputs * problem.groups * problem.axes[kDepth].outputs;
  if (threads > 1 && planes < kTasksPerThread * threads) {
    const int64_t wanted =
        std::min(kTasksPerThread * threads / planes, rows * columns / (2 * panel));
    tiles = round_up(std::max(tiles, wanted), threads / std::gcd<int64_t>(threads, planes));
  }

  if (rows == 1) {
    width.cut(divide_up(columns, tiles), columns >= tiles * panel ? panel : lanes);
  } else {
    const int64_t most_rows = std::max(divide_up(rows, tiles), height.halo());
    const int64_t for_whole_vectors = lanes / std::gcd(lanes, columns);
    height.cut(most_rows,
               2 * for_whole_vectors <= most_rows ? for_whole_vectors : divide_up(lanes, columns));
  }
  return {problem, height, width, width.longest_tile()};
}

class AcrossPixels {
 public:
  AcrossPixels(const Machine& machine, const SlidingProblem& problem)
      : isa_(machine.isa()),
        arithmetic_(isa_.arithmetic(problem.accumulator)),
        threads_(machine.threads_for(cycles_across_pixels(machine, problem))),
        layout_(lay_out_pixels(machine, problem, threads_)),
        y_(problem.y),
        sums_pitch_(y_.dtype == layout_.dtype
                        ? 0
                        : odd_lines(layout_.height.longest_tile() * layout_.width.longest_tile(),
                                    layout_.dtype)),
        groups_(problem.groups),
        planes_(problem.axes[kBatch].outputs * groups_),
        filter_pitch_(odd_lines(problem.channels * problem.operands.taps() + 1, layout_.dtype)),
        is_pointwise_(problem.is_pointwise_row()),
        reads_in_place_(is_pointwise_ && suits_reading_in_place(problem)),
        depth_{problem.channels * layout_.depth.kernel * layout_.width.copies(), 1,
               reads_in_place_ ? problem.x.channel_stride : layout_.width_pitch},
        weights_(layout_.dtype, groups_ * problem.filters * filter_pitch_) {
    for (int64_t filter = 0; filter < problem.filters; ++filter) {
      filters_.push_back(
          {filter * filter_pitch_, filter * (sums_pitch_ > 0 ? sums_pitch_ : y_.channel_stride)});
    }
    for (int64_t tap = 0; tap < problem.operands.kernel[kHeight]; ++tap) {
      height_taps_.push_back({1 + tap * depth_.size, layout_.height_tap(tap)});
    }
    pack(problem);
  }

  // Planes are the innermost loop, so that the padding rarely changes.
  void run(Tensors inputs, Tensors outputs) const {
    const int64_t filters = std::ssize(filters_);
    share_tasks(threads_, layout_.tiles() * planes_, [&](Tasks& tasks) {
      PlaneTile tile(isa_, layout_);
      const Buffer sums(layout_.dtype, filters * sums_pitch_);
      while (const std::optional<int64_t> task = tasks.take()) {
        tile.move_to(*task / planes_);
        const int64_t image = *task % planes_ / groups_;
        const int64_t group = *task % planes_ % groups_;
        const Address y =
            address_of(outputs[0]) + (y_.offset(image, group * filters) + tile.offset_in(y_));
        slide(tile, address_of(inputs[0]) + layout_.x.offset(image, group * layout_.channels),
              weights_ + group * filters * filter_pitch_, sums_pitch_ > 0 ? sums.start() : y);
        if (sums_pitch_ == 0) continue;
        copy_elements(isa_, sums.start(), y,
                      {{filters, sums_pitch_, y_.channel_stride},
                       {tile.rows().size() * tile.columns().size(), 1, 1}});
      }
    });
  }

 private:
  // Planes a multiple of 1 KiB apart fall in a few cache sets, and would be gone when the next
  // tile of filters needs them.
  bool suits_reading_in_place(const SlidingProblem& problem) const {
    return problem.x.dtype == layout_.dtype &&
           (problem.x.channel_stride * size_of(layout_.dtype) % 1024 != 0 ||
            problem.filters <= arithmetic_.tile_rows || problem.channels <= 8);
  }

  // Each filter becomes its bias, then [height tap][channel][depth tap][width tap].
  void pack(const SlidingProblem& problem) const {
    const PixelDims& kernel = problem.operands.kernel;
    problem.pack_filters(isa_, weights_,
                         {.group = problem.filters * filter_pitch_,
                          .filter = filter_pitch_,
                          .channel = kernel[kDepth] * kernel[kWidth],
                          .taps = {0, kernel[kWidth], depth_.size, 1},
                          .first_weight = 1,
                          .bias = 0});
  }

  // Each tile of filters fetches one more cache line of every channel.
  Upcoming channels_ahead(Address pixel) const {
    const int64_t pitch = layout_.x.channel_stride * size_of(pixel.dtype);
    return {pixel.bytes, 0, kCacheLineBytes, is_pointwise_ ? pitch : 0};
  }

  void slide(PlaneTile& tile, Address x, Address weights, Address y) const {
    const int64_t lanes = arithmetic_.lanes;
    const int64_t pixels = tile.rows().size() * tile.columns().size();
    const Address first_pixel = x + (is_pointwise_ ? tile.columns().begin : 0);
    const Address input = reads_in_place_ ? first_pixel : tile.read(x);
    const int64_t distance = reads_in_place_ ? 2 * arithmetic_.panel_vectors * lanes : pixels;
    const int64_t vectors = divide_up(pixels, lanes);
    // A panel that would pass the end of the tile moves back, so none may be wider than the tile.
    const int64_t panels = divide_up(vectors, std::min(arithmetic_.panel_vectors, pixels / lanes));
    for (int64_t i = 0; i < panels; ++i) {
      const Range panel = share_of(vectors, i, panels);
      const int64_t first = std::min(panel.begin * lanes, pixels - panel.size() * lanes);
      Upcoming upcoming = channels_ahead(first_pixel + (first + distance));
      arithmetic_.multiply({.scalars = weights.bytes,
                            .vectors = (input + first).bytes,
                            .sums = (y + first).bytes,
                            .initial = weights.bytes,
                            .is_initial_by_row = true,
                            .rows = filters_,
                            .segments = height_taps_,
                            .depth = depth_,
                            .panel_vectors = panel.size()},
                           upcoming);
    }
  }

  const Primitives& isa_;
  const Arithmetic& arithmetic_;
  int threads_;
  PlaneLayout layout_;
  Image y_;
  // Of the buffer that an output of another dtype passes through, or 0.
  int64_t sums_pitch_;
  int64_t groups_;
  int64_t planes_;
  int64_t filter_pitch_;
  bool is_pointwise_;
  bool reads_in_place_;
  // The channels, with their taps along the depth and the width.
  Loop depth_;
  Buffer weights_;
  std::vector<Offsets> filters_;
  std::vector<Offsets> height_taps_;
};

}  // namespace

Kernel slide_across_pixels(const Machine& machine, const SlidingProblem& problem) {
  return make_kernel<AcrossPixels>(machine, problem);
}

}  // namespace opjury::ops::cpu
