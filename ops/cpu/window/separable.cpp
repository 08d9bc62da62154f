// Pooling of wide channels-first planes, as two passes along rows: first down the window, straight
// from the input into a padded row, then across it. A k by k window costs 2k steps, not k * k.

#include <limits>
#include <map>
#include <vector>

#include "ops/cpu/copy.h"
#include "ops/cpu/window/drivers.h"

namespace opjury::ops::cpu {
namespace {

class SeparablePool {
 public:
  SeparablePool(const Machine& machine, const SlidingProblem& problem)
      : isa_(machine.isa()),
        arithmetic_(isa_.arithmetic(problem.accumulator)),
        problem_(problem),
        width_(problem.regular_axis(kWidth)),
        length_(std::max(width_.output, arithmetic_.lanes)),
        margin_(round_up(width_.pad_begin, arithmetic_.lanes)),
        padded_pitch_(round_up(
            margin_ + std::max(width_.input, length_ * width_.stride + kernel_reach(width_)),
            arithmetic_.lanes)),
        band_rows_(machine.block_size(
            problem.axes[kHeight].outputs,
            Machine::l1_bytes() / 3 / size_of(problem.accumulator) / padded_pitch_)),
        reads_in_place_(problem.x.dtype == problem.accumulator && problem.x.strides[kWidth] == 1),
        writes_in_place_(problem.y.dtype == problem.accumulator && problem.y.strides[kWidth] == 1 &&
                         width_.output == length_),
        threads_(machine.threads_for(cycles_separably(machine, problem))) {
    list_bands();
  }

  void run(Tensors inputs, Tensors outputs) const {
    const int64_t bands = std::ssize(bands_);
    parallel_for(
        threads_, problem_.axes[kBatch].outputs * problem_.groups * bands, [&](Range tasks) {
          const Scratch scratch = make_scratch();
          for (int64_t plane = tasks.begin / bands; plane * bands < tasks.end; ++plane) {
            const int64_t image = plane / problem_.groups;
            const int64_t channel = plane % problem_.groups;
            const Address x = address_of(inputs[0]) + problem_.x.offset(image, channel);
            const Address y = address_of(outputs[0]) + problem_.y.offset(image, channel);
            const int64_t end = std::min(bands, tasks.end - plane * bands);
            for (int64_t i = std::max<int64_t>(0, tasks.begin - plane * bands); i < end; ++i) {
              pool_band(bands_[i], x, y, scratch);
            }
          }
        });
  }

 private:
  // Output rows of one layer whose windows are alike.
  struct Band {
    int64_t layer;
    Window layers;
    Run rows;
    // Where the reciprocal divisors of its columns start.
    int64_t scales;
  };

  struct Scratch {
    Buffer input;
    Buffer padded;
    Buffer output;
  };

  // Counted from the first window's first row. Clipping can make dilated windows shift backwards.
  Range input_rows(const Run& rows) const {
    if (rows.window.taps == 0) return {};
    const int64_t last_start = (rows.outputs - 1) * rows.shift;
    return {std::min<int64_t>(last_start, 0),
            std::max<int64_t>(last_start, 0) +
                (rows.window.taps - 1) * problem_.axes[kHeight].input_step + 1};
  }

  void list_bands() {
    const SlidingAxis& height = problem_.axes[kHeight];
    const int64_t parts = divide_up(height.outputs, band_rows_);
    std::vector<Run> runs;
    for (int64_t part = 0; part < parts; ++part) {
      append_runs(height, share_of(height.outputs, part, parts), runs);
    }

    // Bands that count as many taps share their divisors.
    std::map<double, int64_t> scales_by_count;
    for (int64_t layer = 0; layer < problem_.axes[kDepth].outputs; ++layer) {
      const Window layers = problem_.axes[kDepth].window(layer);
      for (const Run& rows : runs) {
        const double counted =
            static_cast<double>(layers.counted) * static_cast<double>(rows.window.counted);
        const int64_t scales =
            scales_by_count.try_emplace(counted, std::ssize(scales_by_count) * length_)
                .first->second;
        bands_.push_back({layer, layers, rows, scales});
        most_input_rows_ = std::max(most_input_rows_, layers.taps * input_rows(rows).size());
      }
    }
    if (problem_.op != WindowOp::average) return;
    scales_ = Buffer(problem_.accumulator, std::ssize(scales_by_count) * length_);
    scales_.clear();
    for (int64_t column = 0; column < width_.output; ++column) {
      const auto across = static_cast<double>(problem_.axes[kWidth].window(column).counted);
      for (const auto& [counted, start] : scales_by_count) {
        fill(scales_ + (start + column), 1, problem_.average_scale(counted * across));
      }
    }
  }

  Scratch make_scratch() const {
    const DType dtype = problem_.accumulator;
    Scratch scratch{{dtype, reads_in_place_ ? 0 : most_input_rows_ * width_.input},
                    {dtype, band_rows_ * padded_pitch_},
                    {dtype, writes_in_place_ ? 0 : band_rows_ * length_}};
    fill(scratch.padded.start(), band_rows_ * padded_pitch_,
         problem_.op == WindowOp::maximum ? -std::numeric_limits<double>::infinity() : 0);
    return scratch;
  }

  void pool_band(const Band& band, Address x, Address y, const Scratch& scratch) const {
    const Run& rows = band.rows;
    const PixelDims& from = problem_.x.strides;
    const PixelDims& to = problem_.y.strides;
    x = x + (band.layers.first_input * from[kDepth] + rows.window.first_input * from[kHeight]);
    y = y + (band.layer * to[kDepth] + rows.first_output * to[kHeight]);
    int64_t layer_stride = problem_.axes[kDepth].input_step * from[kDepth];
    int64_t row_stride = from[kHeight];
    if (!reads_in_place_ && band.layers.taps * rows.window.taps > 0) {
      const Range read = input_rows(rows);
      LoopNest box{{band.layers.taps, layer_stride, 0},
                   {read.size(), row_stride, 0},
                   {width_.input, from[kWidth], 0}};
      copy_elements(isa_, x + read.begin * row_stride, scratch.input.start(),
                    box.make_dense(&Loop::to));
      row_stride = width_.input;
      layer_stride = read.size() * row_stride;
      x = scratch.input + -read.begin * row_stride;
    }

    const bool is_maximum = problem_.op == WindowOp::maximum;
    const Loop once{1, 0, 0};
    arithmetic_.pool(
        {.is_maximum = is_maximum,
         .input = x.bytes,
         .output = (scratch.padded + margin_).bytes,
         .rows = {rows.outputs, rows.shift * row_stride, padded_pitch_},
         .length = width_.input,
         .taps = {once,
                  {band.layers.taps, layer_stride, 0},
                  {rows.window.taps, problem_.axes[kHeight].input_step * row_stride, 0}}});
    arithmetic_.pool(
        {.is_maximum = is_maximum,
         .input = (scratch.padded + (margin_ - width_.pad_begin)).bytes,
         .output = (writes_in_place_ ? y : scratch.output.start()).bytes,
         .rows = {rows.outputs, padded_pitch_, writes_in_place_ ? to[kHeight] : length_},
         .length = length_,
         .stride = width_.stride,
         .taps = {once, once, {width_.kernel, width_.dilation, 0}},
         .scales = is_maximum ? nullptr : (scales_ + band.scales).bytes});
    if (writes_in_place_) return;
    copy_elements(isa_, scratch.output.start(), y,
                  {{rows.outputs, length_, to[kHeight]}, {width_.output, 1, to[kWidth]}});
  }

  const Primitives& isa_;
  const Arithmetic& arithmetic_;
  SlidingProblem problem_;
  WindowAxis width_;
  // Outputs computed in a row: at least a vector.
  int64_t length_;
  // The input's first column is this far into a padded row.
  int64_t margin_;
  int64_t padded_pitch_;
  int64_t band_rows_;
  bool reads_in_place_;
  bool writes_in_place_;
  int threads_;
  std::vector<Band> bands_;
  int64_t most_input_rows_ = 0;

  Buffer scales_;
};

}  // namespace

Kernel slide_separably(const Machine& machine, const SlidingProblem& problem) {
  return make_kernel<SeparablePool>(machine, problem);
}

}  // namespace opjury::ops::cpu
