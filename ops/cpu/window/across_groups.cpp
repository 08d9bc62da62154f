// Sliding windows with one group in each lane. Lanes never mix, so a NaN stays in its group.

#include <numeric>
#include <utility>

#include "ops/cpu/window/drivers.h"
#include "ops/cpu/window/tiles.h"

namespace opjury::ops::cpu {
namespace {

// Each column whose window is clipped would be a region of its own, and share few loads. Where the
// taps along the width form a chain, the micro-kernel can skip the padding within one region.
bool chains_along_width(const SlidingProblem& problem) {
  const WindowAxis width = problem.regular_axis(kWidth);
  return problem.op == WindowOp::convolve && can_pad(problem.axes[kWidth]) &&
         width.stride == width.dilation && width.kernel > 1 && width.output >= 3;
}

DType stored_dtype(const Primitives& isa, const SlidingProblem& problem) {
  const bool stays_bf16 = problem.op == WindowOp::convolve && problem.x.dtype == DType::bf16 &&
                          problem.channels == 1 && problem.filters == 1 && isa.bf16 != nullptr;
  return stays_bf16 ? DType::bf16 : problem.accumulator;
}

class AcrossGroups {
 public:
  AcrossGroups(const Machine& machine, const SlidingProblem& problem)
      : isa_(machine.isa()),
        arithmetic_(isa_.arithmetic(problem.accumulator)),
        problem_(problem),
        stored_(stored_dtype(isa_, problem)),
        x_{problem.x},
        y_{problem.y},
        threads_(machine.threads_for(cycles_across_groups(machine, problem))),
        chains_along_width_(chains_along_width(problem)) {
    if (chains_along_width_) problem_.axes[kWidth] = padded_conv_axis(problem.regular_axis(kWidth));
    choose_blocks(machine);
    if (problem.op == WindowOp::convolve) pack(problem.operands);
  }

  void run(Tensors inputs, Tensors outputs) const {
    parallel_for(threads_, tiling_.size() * blocks_, [&](Range tasks) {
      Scratch scratch{{isa_, tiling_, stored_, x_, y_}};
      if (problem_.indices) {
        ImageAccess positions{x_.image};
        positions.image.strides = problem_.index_strides();
        scratch.indices.emplace(isa_, tiling_, problem_.accumulator, positions,
                                ImageAccess{*problem_.indices, block_pitch_});
      }
      for (int64_t task = tasks.begin; task < tasks.end; ++task) {
        scratch.tile.move_to(task / blocks_);
        if (scratch.indices) scratch.indices->move_to(task / blocks_);
        slide_block(address_of(inputs[0]), outputs, groups_of(task % blocks_), scratch);
      }
    });
  }

 private:
  struct Scratch {
    Tile tile;
    // The same tile, from indices into a plane to max pooling's second output.
    std::optional<Tile> indices{};
    StepList strips{};
    StepList taps{};
  };

  // One block of groups of a tile, where the micro-kernels find it.
  struct Part {
    Address x;
    Address y;
    int64_t first_group;
    int64_t length;
  };

  // The last block takes the remainder too, so that it is never shorter than a vector.
  Range groups_of(int64_t block) const {
    return {block * block_groups_,
            block == blocks_ - 1 ? problem_.groups : (block + 1) * block_groups_};
  }

  // How many of a group's channels or filters pass through a buffer: all of them, or none.
  int64_t buffered(const Image& image, int64_t per_group) const {
    const bool is_in_place = image.dtype == stored_ && image.channel_stride == 1 &&
                             per_group == 1 && problem_.groups >= arithmetic_.lanes;
    return is_in_place ? 0 : per_group;
  }

  // As many vectors of groups as fit the buffers with whole planes. Groups of several channels
  // reuse their input for each filter, so one vector's worth is kept in the L1 cache instead.
  int64_t block_vectors(int64_t inputs, int64_t outputs) const {
    if (problem_.channels > 1) return 1;
    for (int axis = kDepth; axis <= kWidth; ++axis) {
      inputs *= problem_.axes[axis].inputs;
      outputs *= problem_.axes[axis].outputs;
    }
    const int64_t bytes = (inputs + outputs + 1) * arithmetic_.lanes * size_of(stored_);
    // Channels that lie together and only need converting are best taken in long runs.
    const int64_t least = x_.image.channel_stride == 1 ? 8 : 1;
    return std::clamp<int64_t>(tile_bytes() / bytes, least, 64);
  }

  static int64_t tile_bytes() { return Machine::l2_bytes() / 5; }

  void choose_blocks(const Machine& machine) {
    const int64_t lanes = arithmetic_.lanes;
    const int64_t size = size_of(stored_);
    const int64_t inputs_buffered = buffered(x_.image, problem_.channels);
    const int64_t outputs_buffered = buffered(y_.image, problem_.filters);
    const int64_t vectors = block_vectors(inputs_buffered, outputs_buffered);
    block_groups_ = machine.block_size(divide_up(problem_.groups, lanes), vectors) * lanes;
    blocks_ = std::max<int64_t>(1, (problem_.groups - lanes) / block_groups_ + 1);
    block_pitch_ = std::max(block_groups_, round_up(groups_of(blocks_ - 1).size(), lanes));
    // Spare lanes read on into the next pixel, so that few groups do not inflate the buffer.
    input_pitch_ = problem_.groups < lanes ? problem_.groups : block_pitch_;
    x_.pitch = inputs_buffered * input_pitch_;
    y_.pitch = outputs_buffered * block_pitch_;
    looks_ahead_ =
        x_.pitch == 0 && y_.pitch == 0 && (problem_.outgrows_cache() || machine.splits_finely());
    tiling_ = Tiling(
        machine, problem_.axes,
        {.bytes = tile_bytes(),
         .input_pixel_bytes = x_.pitch * size,
         .output_pixel_bytes = (y_.pitch + (problem_.indices ? block_pitch_ : 0)) * size,
         .threads = blocks_ >= 8 * threads_ ? 1 : threads_ / std::gcd<int64_t>(threads_, blocks_)});
  }

  // Weights become [filter][tap][channel][group], with each filter's bias after its weights.
  void pack(const Filters& operands) {
    // An odd number of vectors keeps the taps out of each other's cache sets.
    channel_pitch_ = (divide_up(problem_.groups, arithmetic_.lanes) | 1) * arithmetic_.lanes;
    const int64_t tap_pitch = problem_.channels * channel_pitch_;
    weight_strides_ = operands.packed_strides(tap_pitch);
    filter_pitch_ = operands.taps() * tap_pitch + channel_pitch_;
    weights_ = Buffer(problem_.accumulator, problem_.filters * filter_pitch_);
    problem_.pack_filters(isa_, weights_,
                          {.group = 1,
                           .filter = filter_pitch_,
                           .channel = channel_pitch_,
                           .taps = weight_strides_,
                           .bias = filter_pitch_ - channel_pitch_});
  }

  void slide_block(Address x, Tensors outputs, Range groups, Scratch& scratch) const {
    const int64_t x_stride = x_.image.channel_stride;
    const int64_t y_stride = y_.image.channel_stride;
    x = scratch.tile.read(x + groups.begin * problem_.channels * x_stride,
                          {{problem_.channels, x_stride, input_pitch_},
                           {groups.size(), problem_.channels * x_stride, 1}});
    const Address y = address_of(outputs[0]) + groups.begin * problem_.filters * y_stride;

    const int64_t length = std::max(groups.size(), arithmetic_.lanes);
    for (const Region& region : scratch.tile.regions()) {
      const Part part{x, scratch.tile.place(y), groups.begin, length};
      if (problem_.op == WindowOp::convolve) {
        convolve(part, region, scratch);
      } else {
        pool(part, region, scratch);
      }
    }
    scratch.tile.write_back(y, {{problem_.filters, block_pitch_, y_stride},
                                {groups.size(), 1, problem_.filters * y_stride}});
    if (!scratch.indices || !problem_.indices) return;
    const int64_t stride = problem_.indices->channel_stride;
    scratch.indices->write_back(address_of(outputs[1]) + groups.begin * stride,
                                {{groups.size(), 1, stride}});
  }

  // The axis that strips run along: the innermost that is long enough. Its taps are the chain.
  int strip_axis(const Region& region) const {
    if (chains_along_width_) return kWidth;
    int along = kBatch;
    for (int axis = kDepth; axis < kPixelAxes; ++axis) {
      if (region.pixels[axis].size >= std::min<int64_t>(region.pixels[along].size, 6)) along = axis;
    }
    return along;
  }

  // The strip after each one, of the output and of the last rows that its windows read.
  Lookahead next_strips(const Part& part, const Stencil& stencil) const {
    if (!looks_ahead_ || stencil.strips.size() < 2 || stencil.taps.empty()) return {};
    const Offsets first = stencil.strips[0];
    const Offsets second = stencil.strips[1];
    const int64_t vectors = stencil.rows.size * divide_up(part.length, arithmetic_.lanes);
    return {stream_of(part.x + (second.from + stencil.taps.back().from), second.from - first.from,
                      vectors),
            stream_of(part.y + second.to, second.to - first.to, vectors)};
  }

  void convolve(const Part& part, const Region& region, Scratch& scratch) const {
    const int along = strip_axis(region);
    std::array<Loop, kPixelAxes> pixels = region.pixels;
    std::array<Loop, kPixelAxes> taps = scratch.tile.tap_loops(region, weight_strides_);
    const Loop once{1, 0, 0};
    const Loop rows = std::exchange(pixels[along], once);
    const bool chains =
        chains_along_width_ || (taps[along].size > 0 && taps[along].from == rows.from);
    const Loop chain = chains ? std::exchange(taps[along], once) : once;
    Range inside{0, rows.size + chain.size - 1};
    if (chains_along_width_) {
      const SlidingAxis& width = problem_.axes[kWidth];
      inside = steps_inside(region.runs[kWidth]->window.first_input, width.input_step, inside.end,
                            width.inputs);
    }
    LoopNest other_taps(taps);
    other_taps.push({problem_.channels, input_pitch_, channel_pitch_});
    const Stencil stencil{
        .input = part.x.bytes,
        .weights = (weights_ + part.first_group).bytes,
        .output = part.y.bytes,
        .strips = scratch.strips.list(LoopNest(pixels), region.start),
        .rows = rows,
        .length = part.length,
        .taps = scratch.taps.list(other_taps, {0, region.first_weight(weight_strides_)}),
        .chain = chain,
        .inside = inside,
        .filters = {problem_.filters, filter_pitch_, block_pitch_},
        .bias = filter_pitch_ - channel_pitch_,
        .is_uniform = false};
    const auto slide = stored_ == DType::bf16 ? isa_.bf16->convolve : arithmetic_.convolve;
    slide(stencil, next_strips(part, stencil));
  }

  static std::array<Loop, 3> window_of(const Region& region, const Tile& tile) {
    LoopNest taps(tile.tap_loops(region, {}));
    std::array<Loop, 3> window{};
    for (int axis = 2; axis >= 0; --axis) window[axis] = taps.take_innermost();
    return window;
  }

  void pool(const Part& part, const Region& region, Scratch& scratch) const {
    LoopNest pixels(region.pixels);
    Pooling pooling{.is_maximum = problem_.op == WindowOp::maximum,
                    .rows = pixels.take_innermost(),
                    .length = part.length,
                    .taps = window_of(region, scratch.tile),
                    .scale = problem_.average_scale(region.divisor())};
    const auto strips = scratch.strips.list(pixels, region.start);
    const auto aim = [&](Offsets strip) -> const Pooling& {
      pooling.input = (part.x + strip.from).bytes;
      pooling.output = (part.y + strip.to).bytes;
      return pooling;
    };
    if (!scratch.indices) {
      for (Offsets strip : strips) arithmetic_.pool(aim(strip));
      return;
    }
    // Both tiles have the same regions and strips, in the same order.
    const Tile& tile = *scratch.indices;
    const Region& twin = tile.regions()[&region - scratch.tile.regions().data()];
    LoopNest twin_pixels(twin.pixels);
    MaximumIndices indices{.rows = twin_pixels.take_innermost(), .taps = window_of(twin, tile)};
    auto strip = strips.begin();
    for_each_step(twin_pixels, twin.start, [&](Offsets twin_strip) {
      indices.first = tile.input_start() + twin_strip.from;
      indices.output = (tile.place({}) + twin_strip.to).bytes;
      arithmetic_.pool_with_indices(aim(*strip++), indices);
    });
  }

  const Primitives& isa_;
  const Arithmetic& arithmetic_;
  SlidingProblem problem_;
  // What the micro-kernels read and write.
  DType stored_;
  ImageAccess x_;
  ImageAccess y_;
  int threads_;
  bool chains_along_width_;
  bool looks_ahead_ = false;
  // A task takes one block of groups. A buffered pixel is [channel][input_pitch_] in the input and
  // [filter][block_pitch_] in the output.
  int64_t blocks_ = 1;
  int64_t block_groups_ = 1;
  int64_t input_pitch_ = 1;
  int64_t block_pitch_ = 1;
  Tiling tiling_;
  // Strides in the packed weights.
  PixelDims weight_strides_{};
  int64_t channel_pitch_ = 0;
  int64_t filter_pitch_ = 0;
  Buffer weights_;
};

}  // namespace

Kernel slide_across_groups(const Machine& machine, const SlidingProblem& problem) {
  return make_kernel<AcrossGroups>(machine, problem);
}

}  // namespace opjury::ops::cpu
