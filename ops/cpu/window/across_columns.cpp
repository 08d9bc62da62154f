// Convolution with neighbouring columns in the lanes, for few filters on wide planes.
//
// Vectors cannot skip the padding column by column, so here alone it is stored: each tile of a
// plane is copied into a padded buffer. A stride along the width is undone by that copy, which
// sorts the columns of each row by phase, their remainder by the stride.

#include <vector>

#include "ops/cpu/copy.h"
#include "ops/cpu/window/drivers.h"

namespace opjury::ops::cpu {
namespace {

// Of the positions `start + i * step` for i below `count`, those i that lie in [0, size).
Range inside_input(int64_t start, int64_t step, int64_t count, int64_t size) {
  return {taps_below(-start, step, count), taps_below(size - start, step, count)};
}

class AcrossColumns {
 public:
  AcrossColumns(const Machine& machine, const SlidingProblem& problem)
      : isa_(machine.isa()),
        arithmetic_(isa_.arithmetic(problem.accumulator)),
        problem_(problem),
        depth_(problem.regular_axis(kDepth)),
        height_(problem.regular_axis(kHeight)),
        width_(problem.regular_axis(kWidth)),
        threads_(machine.threads_for(cycles_across_columns(machine, problem))) {
    choose_tile(machine);
    list_taps();
    pack(problem.operands);
  }

  // Planes are the innermost loop, so that the padding rarely changes.
  void run(Tensors inputs, Tensors outputs) const {
    parallel_for(threads_, tiles() * planes(), [&](Range tasks) {
      const Scratch scratch{{problem_.accumulator, problem_.channels * channel_pitch_},
                            {problem_.accumulator, problem_.filters * tile_rows_ * output_pitch()}};
      PlaneTile tile;
      for (int64_t task = tasks.begin; task < tasks.end; ++task) {
        const int64_t plane = task % planes();
        if (plane == 0 || task == tasks.begin) move_to(task / planes(), tile, scratch);
        slide_plane(tile, plane, address_of(inputs[0]), address_of(outputs[0]), scratch);
      }
    });
  }

 private:
  struct Scratch {
    // [channel][depth tap][row][phase][column]
    Buffer input;
    // [filter][row][column], where the output cannot be written in place.
    Buffer output;
  };

  struct PlaneTile {
    int64_t layer;
    Range rows;
    Range columns;
    // The copies that fill the buffer, one for each phase that has any input.
    std::vector<Block> copies;
  };

  int64_t planes() const { return problem_.axes[kBatch].outputs * problem_.groups; }
  int64_t row_tiles() const { return divide_up(height_.output, tile_rows_); }
  int64_t column_tiles() const { return divide_up(width_.output, tile_columns_); }
  int64_t tiles() const { return depth_.output * row_tiles() * column_tiles(); }
  int64_t output_pitch() const { return round_up(tile_columns_, arithmetic_.lanes); }
  int64_t input_rows(int64_t rows) const {
    return (rows - 1) * height_.stride + kernel_reach(height_) + 1;
  }
  int64_t column_halo() const { return kernel_reach(width_) / width_.stride; }

  void choose_tile(const Machine& machine) {
    tile_columns_ =
        machine.block_size(width_.output, std::max(64 * arithmetic_.lanes, column_halo()));
    phase_pitch_ = round_up(output_pitch() + column_halo(), arithmetic_.lanes);
    row_pitch_ = width_.stride * phase_pitch_;
    const int64_t row_bytes =
        problem_.channels * depth_.kernel * row_pitch_ * size_of(problem_.accumulator);
    const int64_t rows_in_cache =
        (Machine::l1_bytes() * 2 / 3 / row_bytes - kernel_reach(height_)) / height_.stride;
    const int64_t most_rows =
        std::max({int64_t{16}, kernel_reach(height_) / height_.stride, rows_in_cache});
    tile_rows_ = machine.block_size(height_.output, most_rows);
    tile_rows_ = divide_up(height_.output, row_tiles());
    layer_pitch_ = input_rows(tile_rows_) * row_pitch_;
    // The extra vector keeps the channels out of each other's cache sets.
    channel_pitch_ = depth_.kernel * layer_pitch_ + arithmetic_.lanes;
  }

  // Taps go down a column as a chain, if they step as the rows do. Weights are in row-major order.
  void list_taps() {
    const int64_t plane_taps = height_.kernel * width_.kernel;
    LoopNest loops{{problem_.channels, channel_pitch_, depth_.kernel * plane_taps},
                   {depth_.kernel, layer_pitch_, plane_taps}};
    const Loop down{height_.kernel, height_.dilation * row_pitch_, width_.kernel};
    if (height_.dilation == height_.stride) {
      chain_ = down;
    } else {
      loops.push(down);
    }
    for_each_step(loops, {}, [&](Offsets row) {
      for (int64_t tap = 0; tap < width_.kernel; ++tap) {
        const int64_t column = tap * width_.dilation;
        taps_.push_back({row.from + column % width_.stride * phase_pitch_ + column / width_.stride,
                         row.to + tap});
      }
    });
  }

  // Weights become [group][filter][channel][tap], with each filter's bias after its weights.
  void pack(const Filters& operands) {
    filter_pitch_ = problem_.channels * operands.taps() + 1;
    weights_ = Buffer(problem_.accumulator, problem_.groups * problem_.filters * filter_pitch_);
    problem_.pack_filters(isa_, weights_,
                          {.group = problem_.filters * filter_pitch_,
                           .filter = filter_pitch_,
                           .channel = operands.taps(),
                           .tap = 1,
                           .bias = filter_pitch_ - 1});
  }

  void move_to(int64_t index, PlaneTile& tile, const Scratch& scratch) const {
    const int64_t column = index % column_tiles() * tile_columns_;
    const int64_t row = index / column_tiles() % row_tiles() * tile_rows_;
    tile.layer = index / column_tiles() / row_tiles();
    tile.rows = {row, std::min(row + tile_rows_, height_.output)};
    tile.columns = {column, std::min(column + tile_columns_, width_.output)};

    const Image& x = problem_.x;
    const int64_t first_layer = tile.layer * depth_.stride - depth_.pad_begin;
    const int64_t first_row = row * height_.stride - height_.pad_begin;
    const Range layers = inside_input(first_layer, depth_.dilation, depth_.kernel, depth_.input);
    const Range rows = inside_input(first_row, 1, input_rows(tile.rows.size()), height_.input);
    tile.copies.clear();
    for (int64_t phase = 0; phase < std::min(width_.stride, kernel_reach(width_) + 1); ++phase) {
      const int64_t first_column = column * width_.stride - width_.pad_begin + phase;
      const Range columns = inside_input(first_column, width_.stride,
                                         tile.columns.size() + column_halo(), width_.input);
      if (layers.size() == 0 || rows.size() == 0 || columns.size() == 0) continue;
      const Offsets start{(first_layer + layers.begin * depth_.dilation) * x.strides[kDepth] +
                              (first_row + rows.begin) * x.strides[kHeight] +
                              (first_column + columns.begin * width_.stride) * x.strides[kWidth],
                          layers.begin * layer_pitch_ + rows.begin * row_pitch_ +
                              phase * phase_pitch_ + columns.begin};
      tile.copies.push_back({start,
                             0,
                             {{problem_.channels, x.channel_stride, channel_pitch_},
                              {layers.size(), depth_.dilation * x.strides[kDepth], layer_pitch_},
                              {rows.size(), x.strides[kHeight], row_pitch_},
                              {columns.size(), width_.stride * x.strides[kWidth], 1}}});
    }
    scratch.input.clear();
  }

  void slide_plane(const PlaneTile& tile, int64_t plane, Address input, Address output,
                   const Scratch& scratch) const {
    const Image& x = problem_.x;
    const Image& y = problem_.y;
    const int64_t image = plane / problem_.groups;
    const int64_t group = plane % problem_.groups;
    input = input + x.offset(image, group * problem_.channels);
    output =
        output + (y.offset(image, group * problem_.filters) + tile.layer * y.strides[kDepth] +
                  tile.rows.begin * y.strides[kHeight] + tile.columns.begin * y.strides[kWidth]);
    for (const Block& copy : tile.copies) {
      copy_elements(isa_, input + copy.start.from, scratch.input + copy.start.to, copy.loops);
    }

    const bool is_in_place = y.dtype == problem_.accumulator && y.strides[kWidth] == 1 &&
                             tile.columns.size() >= arithmetic_.lanes;

    const Offsets only_strip{};
    arithmetic_.convolve({.input = scratch.input.start().bytes,
                          .weights = (weights_ + group * problem_.filters * filter_pitch_).bytes,
                          .output = (is_in_place ? output : scratch.output.start()).bytes,
                          .strips = {&only_strip, 1},
                          .rows = {tile.rows.size(), height_.stride * row_pitch_,
                                   is_in_place ? y.strides[kHeight] : output_pitch()},
                          .length = std::max(tile.columns.size(), arithmetic_.lanes),
                          .taps = taps_,
                          .chain = chain_,
                          .filters = {problem_.filters, filter_pitch_,
                                      is_in_place ? y.channel_stride : tile_rows_ * output_pitch()},
                          .bias = filter_pitch_ - 1,
                          .is_uniform = true});
    if (is_in_place) return;
    copy_elements(isa_, scratch.output.start(), output,
                  {{problem_.filters, tile_rows_ * output_pitch(), y.channel_stride},
                   {tile.rows.size(), output_pitch(), y.strides[kHeight]},
                   {tile.columns.size(), 1, y.strides[kWidth]}});
  }

  const Primitives& isa_;
  const Arithmetic& arithmetic_;
  SlidingProblem problem_;
  WindowAxis depth_;
  WindowAxis height_;
  WindowAxis width_;
  int threads_;
  int64_t tile_rows_ = 1;
  int64_t tile_columns_ = 1;
  // Strides in the buffered input.
  int64_t channel_pitch_ = 0;
  int64_t layer_pitch_ = 0;
  int64_t row_pitch_ = 0;
  int64_t phase_pitch_ = 0;
  std::vector<Offsets> taps_;
  Loop chain_{1, 0, 0};
  int64_t filter_pitch_ = 0;
  Buffer weights_;
};

}  // namespace

Kernel slide_across_columns(const Machine& machine, const SlidingProblem& problem) {
  return make_kernel<AcrossColumns>(machine, problem);
}

}  // namespace opjury::ops::cpu
