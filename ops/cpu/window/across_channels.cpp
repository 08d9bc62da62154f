// Convolution in small groups that have as many filters as channels. A vector holds the channels
// of a few whole groups, just as they lie in a channels-last pixel.

#include <numeric>

#include "ops/cpu/copy.h"
#include "ops/cpu/tasks.h"
#include "ops/cpu/window/drivers.h"
#include "ops/cpu/window/tiles.h"

namespace opjury::ops::cpu {
namespace {

class AcrossChannels {
 public:
  AcrossChannels(const Machine& machine, const SlidingProblem& problem)
      : isa_(machine.isa()),
        accumulator_(problem.accumulator),
        lanes_(isa_.arithmetic(accumulator_).lanes),
        group_size_(problem.channels),
        vectors_(problem.groups * group_size_ / lanes_),
        weight_strides_(problem.operands.packed_strides(group_size_ * lanes_)),
        weights_pitch_((1 + problem.operands.taps() * group_size_) * lanes_),
        weights_(accumulator_, vectors_ * weights_pitch_),
        x_{problem.x},
        y_{problem.y},
        threads_(machine.threads_for(cycles_across_channels(machine, problem))) {
    pack(problem.operands);
    choose_blocks(machine, problem);
  }

  void run(Tensors inputs, Tensors outputs) const {
    const int64_t blocks = divide_up(vectors_, block_vectors_);
    share_tasks(threads_, tiling_.size() * blocks, [&](Tasks& tasks) {
      Scratch scratch{{isa_, tiling_, accumulator_, x_, y_}};
      while (const std::optional<int64_t> task = tasks.take()) {
        scratch.tile.move_to(*task / blocks);
        const int64_t first = *task % blocks * block_vectors_;
        mix_block(address_of(inputs[0]), address_of(outputs[0]),
                  {first, std::min(first + block_vectors_, vectors_)}, scratch);
      }
    });
  }

 private:
  struct Scratch {
    Tile tile;
    StepList pixels{};
    StepList taps{};
  };

  // Each vector gets its bias, then [tap][s][lane]: the weight from the lane's channel c to the
  // filter c ^ s of its group.
  void pack(const Filters& operands) const {
    const int64_t groups = lanes_ / group_size_;
    LoopNest loops = operands.packing_loops(weight_strides_);
    loops.push({vectors_, groups * operands.group_stride, weights_pitch_});
    loops.push({groups, operands.group_stride, group_size_});
    weights_.clear();
    for (int64_t filter = 0; filter < group_size_; ++filter) {
      for (int64_t channel = 0; channel < group_size_; ++channel) {
        copy_elements(isa_,
                      operands.weights +
                          (filter * operands.filter_stride + channel * operands.channel_stride),
                      weights_ + ((1 + (channel ^ filter)) * lanes_ + channel), loops);
      }
    }
    if (!operands.bias) return;
    copy_elements(isa_, *operands.bias, weights_.start(),
                  {{vectors_, lanes_ * operands.bias_stride, weights_pitch_},
                   {lanes_, operands.bias_stride, 1}});
  }

  void choose_blocks(const Machine& machine, const SlidingProblem& problem) {
    // Planes are transposed a vector at a time, and pixels are best taken whole.
    const bool has_planes = x_.image.channel_stride != 1 || y_.image.channel_stride != 1;
    block_vectors_ = machine.block_size(vectors_, has_planes ? 1 : 64);
    for (ImageAccess* access : {&x_, &y_}) {
      if (access->image.dtype != accumulator_ || access->image.channel_stride != 1)
        access->pitch = block_vectors_ * lanes_;
    }
    const int64_t blocks = divide_up(vectors_, block_vectors_);
    const int64_t size = size_of(accumulator_);
    tiling_ = Tiling(machine, problem.axes,
                     {.bytes = Machine::l2_bytes() / 4,
                      .input_pixel_bytes = x_.pitch * size,
                      .output_pixel_bytes = y_.pitch * size,
                      .least_pixels = 48,
                      .threads = threads_ / std::gcd<int64_t>(threads_, blocks)});
  }

  void mix_block(Address x, Address y, Range vectors, Scratch& scratch) const {
    const Tile& tile = scratch.tile;
    const int64_t channels = vectors.size() * lanes_;
    x = tile.read(x + vectors.begin * lanes_ * x_.image.channel_stride,
                  {{channels, x_.image.channel_stride, 1}});
    y = y + vectors.begin * lanes_ * y_.image.channel_stride;
    for (const Region& region : tile.regions()) {
      isa_.arithmetic(accumulator_)
          .mix({.input = x.bytes,
                .weights = (weights_ + vectors.begin * weights_pitch_).bytes,
                .output = tile.place(y).bytes,
                .rows = scratch.pixels.list(LoopNest(region.pixels), region.start),
                .taps = scratch.taps.list(LoopNest(tile.tap_loops(region, weight_strides_)),
                                          {0, lanes_ + region.first_weight(weight_strides_)}),
                .group_size = group_size_,
                .vectors = vectors.size(),
                .weights_pitch = weights_pitch_});
    }
    tile.write_back(y, {{channels, 1, y_.image.channel_stride}});
  }

  const Primitives& isa_;
  DType accumulator_;
  int64_t lanes_;
  int64_t group_size_;
  int64_t vectors_;
  PixelDims weight_strides_;
  int64_t weights_pitch_;
  Buffer weights_;
  ImageAccess x_;
  ImageAccess y_;
  int threads_;
  // A task takes one block of vectors of one tile.
  int64_t block_vectors_ = 1;
  Tiling tiling_;
};

}  // namespace

Kernel slide_across_channels(const Machine& machine, const SlidingProblem& problem) {
  return make_kernel<AcrossChannels>(machine, problem);
}

}  // namespace opjury::ops::cpu
