// Sliding windows with one group in each lane. Lanes never mix, so a NaN stays in its group.

#include <numeric>

#include "ops/cpu/copy.h"
#include "ops/cpu/window/drivers.h"
#include "ops/cpu/window/tiles.h"

namespace opjury::ops::cpu {
namespace {

class AcrossGroups {
 public:
  AcrossGroups(const Machine& machine, const SlidingProblem& problem)
      : isa_(machine.isa()),
        op_(problem.op),
        accumulator_(problem.accumulator),
        arithmetic_(isa_.arithmetic(accumulator_)),
        groups_(problem.groups),
        channels_(problem.channels),
        filters_(problem.filters),
        divisor_override_(problem.divisor_override),
        all_lanes_(round_up(groups_, arithmetic_.lanes)),
        x_{problem.x},
        y_{problem.y},
        threads_(machine.threads_for(problem.terms() /
                                     static_cast<double>(std::min(groups_, arithmetic_.lanes)))) {
    if (op_ == WindowOp::convolve) pack(problem.operands);
    choose_blocks(machine, problem);
  }

  void run(Tensors inputs, Tensors outputs) const {
    parallel_for(threads_, tiling_.size() * blocks_, [&](Range tasks) {
      Tile tile(isa_, tiling_, accumulator_, x_, y_);
      const Buffer scale(accumulator_, arithmetic_.lanes);
      for (int64_t task = tasks.begin; task < tasks.end; ++task) {
        tile.move_to(task / blocks_);
        const int64_t first = task % blocks_ * block_groups_;
        const int64_t end = task % blocks_ == blocks_ - 1 ? groups_ : first + block_groups_;
        slide_block(tile, address_of(inputs[0]), address_of(outputs[0]), {first, end},
                    scale.start());
      }
    });
  }

 private:
  // Weights become [filter][tap][channel][group], and the bias [filter][group].
  void pack(const Filters& operands) {
    weight_strides_ = operands.packed_strides(channels_ * all_lanes_);
    filter_elements_ = operands.taps() * channels_ * all_lanes_;
    weights_ = Buffer(accumulator_, filters_ * filter_elements_);
    bias_ = Buffer(accumulator_, filters_ * all_lanes_);
    if (groups_ < arithmetic_.lanes) weights_.clear();
    bias_.clear();
    LoopNest loops = operands.packing_loops(channels_ * all_lanes_);
    loops.push({filters_, operands.filter_stride, filter_elements_});
    loops.push({channels_, operands.channel_stride, all_lanes_});
    loops.push({groups_, operands.group_stride, 1});
    copy_elements(isa_, operands.weights, weights_.start(), loops);
    if (!operands.bias) return;
    copy_elements(isa_, *operands.bias, bias_.start(),
                  {{filters_, operands.bias_stride, all_lanes_},
                   {groups_, filters_ * operands.bias_stride, 1}});
  }

  void choose_blocks(const Machine& machine, const SlidingProblem& problem) {
    const auto is_in_place = [&](const Image& image, int64_t per_group) {
      return image.dtype == accumulator_ && image.channel_stride == 1 && per_group == 1 &&
             groups_ >= arithmetic_.lanes;
    };
    const bool reads_in_place = is_in_place(x_.image, channels_);
    const bool writes_in_place = is_in_place(y_.image, filters_);
    // The last block takes the remainder too, so that it is never shorter than a vector.
    const int64_t vectors = reads_in_place && writes_in_place ? 64 : 2;
    block_groups_ = machine.block_size(all_lanes_ / arithmetic_.lanes, vectors) * arithmetic_.lanes;
    blocks_ = std::max<int64_t>(1, groups_ / block_groups_);
    block_pitch_ = all_lanes_ - (blocks_ - 1) * block_groups_;
    if (!reads_in_place) x_.pitch = channels_ * block_pitch_;
    if (!writes_in_place) y_.pitch = filters_ * block_pitch_;
    tiling_ = Tiling(
        machine, problem.axes,
        {.bytes = Machine::l2_bytes() / 4,
         .input_pixel_bytes = x_.pitch * size_of(accumulator_),
         .output_pixel_bytes = y_.pitch * size_of(accumulator_),
         .threads = blocks_ >= 8 * threads_ ? 1 : threads_ / std::gcd<int64_t>(threads_, blocks_)});
  }

  void slide_block(Tile& tile, Address x, Address y, Range groups, Address scale) const {
    const int64_t x_stride = x_.image.channel_stride;
    const int64_t y_stride = y_.image.channel_stride;
    x = tile.read(x + groups.begin * channels_ * x_stride,
                  {{channels_, x_stride, block_pitch_}, {groups.size(), channels_ * x_stride, 1}});
    y = y + groups.begin * filters_ * y_stride;
    for (const Region& region : tile.regions()) {
      LoopNest loops = tile.tap_loops(region, weight_strides_);
      loops.push({channels_, block_pitch_, all_lanes_});
      Windows windows{
          .input = x.bytes,
          .input_rows = region.input_pixels,
          .output_rows = region.output_pixels,
          .rows = region.pixels,
          .length = std::max(groups.size(), arithmetic_.lanes),
          .taps = tile.list_taps(loops, {0, Tile::first_weight(region, weight_strides_)}),
          .constants = scale.bytes,
          .is_uniform = op_ != WindowOp::convolve};
      if (op_ == WindowOp::average)
        fill(scale, arithmetic_.lanes, average_scale(region.divisor(), divisor_override_));
      for (int64_t filter = 0; filter < filters_; ++filter) {
        windows.output = (tile.place(y) + filter * block_pitch_).bytes;
        if (op_ == WindowOp::convolve) {
          windows.weights = (weights_ + (filter * filter_elements_ + groups.begin)).bytes;
          windows.constants = (bias_ + (filter * all_lanes_ + groups.begin)).bytes;
        }
        arithmetic_.slide[static_cast<size_t>(op_)](windows);
      }
    }
    tile.write_back(y,
                    {{filters_, block_pitch_, y_stride}, {groups.size(), 1, filters_ * y_stride}});
  }

  const Primitives& isa_;
  WindowOp op_;
  DType accumulator_;
  const Arithmetic& arithmetic_;
  int64_t groups_;
  int64_t channels_;
  int64_t filters_;
  std::optional<int64_t> divisor_override_;
  // The groups, rounded up to whole vectors.
  int64_t all_lanes_;
  ImageAccess x_;
  ImageAccess y_;
  int threads_;
  PixelDims weight_strides_{};
  int64_t filter_elements_ = 0;
  Buffer weights_;
  Buffer bias_;
  // A task takes one block of groups. A buffered pixel is [channel or filter][block_pitch_].
  int64_t blocks_ = 1;
  int64_t block_groups_ = 1;
  int64_t block_pitch_ = 1;
  Tiling tiling_;
};

}  // namespace

Kernel slide_across_groups(const Machine& machine, const SlidingProblem& problem) {
  return make_kernel<AcrossGroups>(machine, problem);
}

}  // namespace opjury::ops::cpu
