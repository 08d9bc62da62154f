// 3x3 convolution by Winograd's minimal filtering (Lavin and Gray, "Fast algorithms for
// convolutional neural networks", 2016). The output is cut into squares of 2 or 4 pixels a side.
// Each square's input, and each kernel, is transformed to 16 or 36 points. At each point the sum
// over the channels is a matrix product, whose rows are the squares. It is then transformed back.

#include "ops/cpu/panels.h"
#include "ops/cpu/tasks.h"
#include "ops/cpu/window/drivers.h"

namespace opjury::ops::cpu {
namespace {

constexpr std::array kSquareAxes = {kBatch, kHeight, kWidth};

// With fewer squares than this, reading the weights takes longer than using them.
constexpr int64_t kLeastSquares = 12;

PixelDims count_squares(const SlidingAxes& axes, int64_t side) {
  return {axes[kBatch].outputs, 1, divide_up(axes[kHeight].outputs, side),
          divide_up(axes[kWidth].outputs, side)};
}

int64_t volume(const PixelDims& sizes) { return sizes[kBatch] * sizes[kHeight] * sizes[kWidth]; }

// Of one channel and one filter.
double multiply_adds(const Machine& machine, const SlidingAxes& axes, int64_t side) {
  const int64_t squares = volume(count_squares(axes, side));
  return static_cast<double>(std::max(squares, machine.splits_finely() ? 1 : kLeastSquares)) *
         static_cast<double>((side + 2) * (side + 2));
}

class Winograd {
 public:
  Winograd(const Machine& machine, const SlidingProblem& problem)
      : isa_(machine.isa()),
        arithmetic_(isa_.arithmetic(problem.accumulator)),
        problem_(problem),
        side_(multiply_adds(machine, problem.axes, 4) < multiply_adds(machine, problem.axes, 2)
                  ? 4
                  : 2),
        transforms_(side_ == 4 ? arithmetic_.winograd4 : arithmetic_.winograd2),
        points_((side_ + 2) * (side_ + 2)),
        squares_(count_squares(problem.axes, side_)),
        panels_(arithmetic_, round_up(problem.filters, arithmetic_.lanes), problem.channels),
        pixel_pitch_(spread_pitch(round_up(problem.channels, arithmetic_.lanes), dtype())),
        weights_pitch_(odd_lines(panels_.panel_elements(), dtype())),
        threads_(machine.threads_for(
            multiply_adds(machine, problem.axes, side_) *
            static_cast<double>(divide_up(panels_.elements(), arithmetic_.lanes)))),
        weights_(dtype(), panels_.count() * points_ * weights_pitch_),
        bias_(dtype(), panels_.count() * panels_.width()) {
    choose_blocks(machine);
    transform_weights();
  }

  // A task is one panel of filters on one block of squares.
  void run(Tensors inputs, Tensors outputs) const {
    share_tasks(threads_, volume(blocks_) * panels_.count(), [&](Tasks& tasks) {
      Scratch scratch = make_scratch();
      int64_t transformed = -1;
      while (const std::optional<int64_t> task = tasks.take()) {
        const int64_t index = *task / panels_.count();
        const int64_t panel = *task % panels_.count();
        const Box squares = block(index);
        if (index != transformed) transform_input(address_of(inputs[0]), squares, scratch);
        transformed = index;
        multiply_points(panel, squares, scratch);
        transform_output(address_of(outputs[0]), panel, squares, scratch);
      }
    });
  }

 private:
  using Box = std::array<Range, kPixelAxes>;

  // Pixels are [image][row][column][channel], and points [point][square][channel].
  struct Scratch {
    Buffer input_pixels;
    Buffer input_points;
    Buffer output_points;
    Buffer output_pixels;
    Buffer zeros;
    StepList squares{};
  };

  DType dtype() const { return problem_.accumulator; }
  int64_t side_along(int axis) const { return axis == kBatch ? 1 : side_; }
  int64_t points_pitch(int64_t channels) const {
    return odd_lines(volume(block_size_) * channels, dtype());
  }

  // Of a block's pixels, with `halo` more on each spatial axis. The depth's holds the total.
  PixelDims pixel_strides(int64_t halo, int64_t pitch) const {
    const int64_t row = (block_size_[kWidth] * side_ + halo) * pitch;
    const int64_t image = (block_size_[kHeight] * side_ + halo) * row;
    return {image, block_size_[kBatch] * image, row, pitch};
  }

  // Blocks are as small as makes good use of the weights, so that their points stay in the cache.
  void choose_blocks(const Machine& machine) {
    int64_t room = machine.block_size(volume(squares_), 2 * kLeastSquares);
    for (const int axis : {kWidth, kHeight, kBatch}) {
      blocks_[axis] = divide_up(squares_[axis], std::max<int64_t>(room, 1));
      block_size_[axis] = divide_up(squares_[axis], blocks_[axis]);
      room /= squares_[axis];
    }
  }

  Box block(int64_t index) const {
    Box squares{};
    for (const int axis : {kWidth, kHeight, kBatch}) {
      squares[axis] = share_of(squares_[axis], index % blocks_[axis], blocks_[axis]);
      index /= blocks_[axis];
    }
    return squares;
  }

  Scratch make_scratch() const {
    Scratch scratch{{dtype(), pixel_strides(2, pixel_pitch_)[kDepth]},
                    {dtype(), points_ * points_pitch(pixel_pitch_)},
                    {dtype(), points_ * points_pitch(panels_.width())},
                    {dtype(), pixel_strides(0, panels_.width())[kDepth]},
                    {dtype(), panels_.width()}};
    scratch.input_pixels.clear();
    scratch.zeros.clear();
    return scratch;
  }

  // Weights become [panel][point][channel][filter].
  void transform_weights() const {
    const Filters& operands = problem_.operands;
    const Buffer taps(dtype(), 9 * weights_pitch_);
    const Offsets only_square{};
    for (int64_t panel = 0; panel < panels_.count(); ++panel) {
      taps.clear();
      LoopNest loops = operands.packing_loops(operands.packed_strides(weights_pitch_));
      loops.push({problem_.channels, operands.channel_stride, panels_.width()});
      loops.push({filters_of(panel).size(), operands.filter_stride, 1});
      copy_elements(isa_, operands.weights + filters_of(panel).begin * operands.filter_stride,
                    taps.start(), loops);
      transforms_.weights({.from = taps.start().bytes,
                           .to = (weights_ + panel * points_ * weights_pitch_).bytes,
                           .squares = {&only_square, 1},
                           .row = {3 * weights_pitch_, (side_ + 2) * weights_pitch_},
                           .column = {weights_pitch_, weights_pitch_},
                           .length = panels_.panel_elements()});
    }
    bias_.clear();
    if (!operands.bias) return;
    copy_elements(isa_, *operands.bias, bias_.start(),
                  {{problem_.filters, operands.bias_stride, 1}});
  }

  Range filters_of(int64_t panel) const {
    return {panel * panels_.width(), std::min((panel + 1) * panels_.width(), problem_.filters)};
  }

  // From each square's first pixel to its place among the points.
  LoopNest square_loops(const Box& squares, const PixelDims& pixels, int64_t channels) const {
    std::array<Loop, 3> loops{};
    for (int i = 2; i >= 0; --i) {
      const int axis = kSquareAxes[i];
      loops[i] = {squares[axis].size(), side_along(axis) * pixels[axis], channels};
      channels *= squares[axis].size();
    }
    return LoopNest(loops);
  }

  void transform_input(Address x, const Box& squares, Scratch& scratch) const {
    const PixelDims pixels = pixel_strides(2, pixel_pitch_);
    LoopNest loops{{problem_.channels, problem_.x.channel_stride, 1}};
    Offsets start{};
    bool has_padding = false;
    for (const int axis : kSquareAxes) {
      const int64_t first =
          squares[axis].begin * side_along(axis) - problem_.regular_axis(axis).pad_begin;
      const int64_t count = squares[axis].size() * side_along(axis) + (axis == kBatch ? 0 : 2);
      const Range inside = steps_inside(first, 1, count, problem_.axes[axis].inputs);
      has_padding |= inside.size() < count;
      loops.push({inside.size(), problem_.x.strides[axis], pixels[axis]});
      if (inside.size() == 0) break;
      start.from += (first + inside.begin) * problem_.x.strides[axis];
      start.to += inside.begin * pixels[axis];
    }
    if (has_padding) scratch.input_pixels.clear();
    if (loops.steps() > 0)
      copy_elements(isa_, x + start.from, scratch.input_pixels + start.to, loops);
    const int64_t pitch = points_pitch(pixel_pitch_);
    transforms_.input(
        {.from = scratch.input_pixels.start().bytes,
         .to = scratch.input_points.start().bytes,
         .squares = scratch.squares.list(square_loops(squares, pixels, pixel_pitch_), {}),
         .row = {pixels[kHeight], (side_ + 2) * pitch},
         .column = {pixels[kWidth], pitch},
         .length = problem_.channels});
  }

  void multiply_points(int64_t panel, const Box& squares, Scratch& scratch) const {
    const int64_t count = squares[kBatch].size() * squares[kHeight].size() * squares[kWidth].size();
    const auto rows = scratch.squares.list({{count, pixel_pitch_, panels_.width()}}, {});
    const int64_t bytes = weights_pitch_ * size_of(dtype());
    const int64_t steps = divide_up(count, arithmetic_.tile_rows) * problem_.channels;
    const Offsets only_segment{};
    for (int64_t point = 0; point < points_; ++point) {
      const Address weights = weights_ + (panel * points_ + point) * weights_pitch_;
      Upcoming next_weights{weights.bytes + bytes, bytes, bytes,
                            std::min(kCacheLineBytes, divide_up(bytes, steps))};
      arithmetic_.multiply(
          {.scalars = (scratch.input_points + point * points_pitch(pixel_pitch_)).bytes,
           .vectors = weights.bytes,
           .sums = (scratch.output_points + point * points_pitch(panels_.width())).bytes,
           .initial = scratch.zeros.start().bytes,
           .rows = rows,
           .segments = {&only_segment, 1},
           .depth = {problem_.channels, 1, panels_.width()},
           .panel_vectors = panels_.vectors(panel)},
          next_weights);
    }
  }

  void transform_output(Address y, int64_t panel, const Box& squares, Scratch& scratch) const {
    const Range filters = filters_of(panel);
    const PixelDims pixels = pixel_strides(0, panels_.width());
    const int64_t pitch = points_pitch(panels_.width());
    LoopNest to_pixels = square_loops(squares, pixels, panels_.width());
    for (Loop& loop : to_pixels) std::swap(loop.from, loop.to);
    transforms_.output({.from = scratch.output_points.start().bytes,
                        .to = scratch.output_pixels.start().bytes,
                        .squares = scratch.squares.list(to_pixels, {}),
                        .row = {(side_ + 2) * pitch, pixels[kHeight]},
                        .column = {pitch, pixels[kWidth]},
                        .length = filters.size(),
                        .bias = (bias_ + filters.begin).bytes});
    LoopNest loops{{filters.size(), 1, problem_.y.channel_stride}};
    y = y + filters.begin * problem_.y.channel_stride;
    for (const int axis : kSquareAxes) {
      const int64_t first = squares[axis].begin * side_along(axis);
      const int64_t end =
          std::min(squares[axis].end * side_along(axis), problem_.axes[axis].outputs);
      loops.push({end - first, pixels[axis], problem_.y.strides[axis]});
      y = y + first * problem_.y.strides[axis];
    }
    copy_elements(isa_, scratch.output_pixels.start(), y, loops);
  }

  const Primitives& isa_;
  const Arithmetic& arithmetic_;
  SlidingProblem problem_;
  int64_t side_;
  WinogradTransforms transforms_;
  int64_t points_;
  // Along each axis: the squares, the blocks of them, and the most squares in a block.
  PixelDims squares_;
  PixelDims blocks_{};
  PixelDims block_size_{};
  Panels panels_;
  // From one pixel or square of the input to the next, and from one point of the weights.
  int64_t pixel_pitch_;
  int64_t weights_pitch_;
  int threads_;
  Buffer weights_;
  Buffer bias_;
};

}  // namespace

Kernel slide_by_winograd(const Machine& machine, const SlidingProblem& problem) {
  return make_kernel<Winograd>(machine, problem);
}

}  // namespace opjury::ops::cpu
