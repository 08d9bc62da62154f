// Convolution with neighbouring columns in the lanes, for few filters on wide planes. Rows that
// lie above each other share their loads.

#include <vector>

#include "ops/cpu/copy.h"
#include "ops/cpu/window/drivers.h"
#include "ops/cpu/window/planes.h"

namespace opjury::ops::cpu {
namespace {

// Tiles fit the L1 cache, unless that would leave them mostly halo.
PlaneLayout lay_out_columns(const Machine& machine, const SlidingProblem& problem) {
  const int64_t lanes = machine.isa().arithmetic(problem.accumulator).lanes;
  CopiedAxis height = CopiedAxis::whole(problem.regular_axis(kHeight));
  CopiedAxis width = CopiedAxis::by_phase(problem.regular_axis(kWidth));
  width.cut(machine.block_size(width.window().output, std::max(64 * lanes, width.halo())), lanes);
  const int64_t row_length = round_up(std::max(width.longest_tile(), lanes) + width.halo(), lanes);
  const int64_t row_bytes = problem.channels * problem.operands.kernel[kDepth] * width.copies() *
                            row_length * size_of(problem.accumulator);
  const int64_t rows_in_cache =
      (Machine::l1_bytes() * 2 / 3 / row_bytes - height.halo()) / height.pace();
  const int64_t most_rows = std::max({int64_t{16}, height.halo() / height.pace(), rows_in_cache});
  height.cut(machine.block_size(height.window().output, most_rows), 1);
  return {problem, height, width, row_length};
}

class AcrossColumns {
 public:
  AcrossColumns(const Machine& machine, const SlidingProblem& problem)
      : isa_(machine.isa()),
        arithmetic_(isa_.arithmetic(problem.accumulator)),
        layout_(lay_out_columns(machine, problem)),
        y_(problem.y),
        groups_(problem.groups),
        planes_(problem.axes[kBatch].outputs * groups_),
        filters_(problem.filters),
        filter_pitch_(problem.channels * problem.operands.taps() + 1),
        writes_in_place_(y_.dtype == layout_.dtype && y_.strides[kWidth] == 1 &&
                         problem.axes[kWidth].outputs >= arithmetic_.lanes),
        output_plane_(layout_.height.longest_tile() * layout_.row_pitch),
        looks_ahead_((problem.outgrows_cache() || machine.splits_finely()) &&
                     problem.channels == 1 && filters_ == 1 && writes_in_place_ &&
                     problem.x.strides[kWidth] == 1),
        threads_(machine.threads_for(cycles_across_columns(machine, problem))),
        weights_(layout_.dtype, groups_ * filters_ * filter_pitch_) {
    list_taps();
    // Weights become [group][filter][channel][tap], with each filter's bias after its weights.
    problem.pack_filters(isa_, weights_,
                         {.group = filters_ * filter_pitch_,
                          .filter = filter_pitch_,
                          .channel = problem.operands.taps(),
                          .taps = problem.operands.packed_strides(1),
                          .bias = filter_pitch_ - 1});
  }

  // Planes are the innermost loop, so that the padding rarely changes.
  void run(Tensors inputs, Tensors outputs) const {
    parallel_for(threads_, layout_.tiles() * planes_, [&](Range tasks) {
      PlaneTile tile(isa_, layout_);
      // [filter][row][column]
      const Buffer output(layout_.dtype, writes_in_place_ ? 0 : filters_ * output_plane_);
      for (int64_t task = tasks.begin; task < tasks.end; ++task) {
        tile.move_to(task / planes_);
        const int64_t image = task % planes_ / groups_;
        const int64_t group = task % planes_ % groups_;
        slide(tile, address_of(inputs[0]) + layout_.x.offset(image, group * layout_.channels),
              weights_ + group * filters_ * filter_pitch_,
              address_of(outputs[0]) + (y_.offset(image, group * filters_) + tile.offset_in(y_)),
              output.start());
      }
    });
  }

 private:
  // Taps go down a column as a chain, if they step as the rows do. Weights are in row-major order.
  void list_taps() {
    const WindowAxis& height = layout_.height.window();
    const int64_t width = layout_.width.window().kernel;
    const bool chains = height.dilation == height.stride;
    if (chains) chain_ = {height.kernel, layout_.row_pitch, width};
    for (int64_t layer = 0; layer < layout_.channels * layout_.depth.kernel; ++layer) {
      for (int64_t row = 0; row < (chains ? 1 : height.kernel); ++row) {
        for (int64_t column = 0; column < width; ++column) {
          taps_.push_back(
              {layer * layout_.depth_pitch + layout_.height_tap(row) + layout_.width_tap(column),
               (layer * height.kernel + row) * width + column});
        }
      }
    }
  }

  // The same tile of the next channel.
  Lookahead next_plane(const PlaneTile& tile, Address x, Address y) const {
    if (!looks_ahead_) return {};
    const int64_t rows = tile.rows().size();
    const int64_t vectors = rows * divide_up(tile.columns().size(), arithmetic_.lanes);
    const Range input = tile.input_span();
    return {stream_of(x + (layout_.x.channel_stride + input.begin), input.size(), vectors),
            stream_of(y + y_.channel_stride, rows * tile.columns().size(), vectors)};
  }

  void slide(PlaneTile& tile, Address x, Address weights, Address y, Address buffer) const {
    const int64_t rows = tile.rows().size();
    const int64_t pitch = layout_.row_pitch;
    const Offsets only_strip{};
    arithmetic_.convolve(
        {.input = tile.read(x).bytes,
         .weights = weights.bytes,
         .output = (writes_in_place_ ? y : buffer).bytes,
         .strips = {&only_strip, 1},
         .rows = {rows, layout_.height.pace() * pitch,
                  writes_in_place_ ? y_.strides[kHeight] : pitch},
         .length = std::max(tile.columns().size(), arithmetic_.lanes),
         .taps = taps_,
         .chain = chain_,
         .inside = chain_.size > 1 ? layout_.height.inside(tile.rows(), 0) : Range{0, rows},
         .filters = {filters_, filter_pitch_, writes_in_place_ ? y_.channel_stride : output_plane_},
         .bias = filter_pitch_ - 1,
         .is_uniform = true},
        next_plane(tile, x, y));
    if (writes_in_place_) return;
    copy_elements(isa_, buffer, y,
                  {{filters_, output_plane_, y_.channel_stride},
                   {rows, pitch, y_.strides[kHeight]},
                   {tile.columns().size(), 1, y_.strides[kWidth]}});
  }

  const Primitives& isa_;
  const Arithmetic& arithmetic_;
  PlaneLayout layout_;
  Image y_;
  int64_t groups_;
  int64_t planes_;
  int64_t filters_;
  int64_t filter_pitch_;
  bool writes_in_place_;
  // From one filter to the next in the output's buffer.
  int64_t output_plane_;
  bool looks_ahead_;
  int threads_;
  Buffer weights_;
  std::vector<Offsets> taps_;
  Loop chain_{1, 0, 0};
};

}  // namespace

Kernel slide_across_columns(const Machine& machine, const SlidingProblem& problem) {
  return make_kernel<AcrossColumns>(machine, problem);
}

}  // namespace opjury::ops::cpu
