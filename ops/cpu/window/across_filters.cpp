// Convolution as an implicit GEMM: a region's pixels are the rows, the filters of a group are the
// columns, and the taps and channels are the depth. No im2col matrix is ever formed.

#include <numeric>
#include <utility>

#include "ops/cpu/panels.h"
#include "ops/cpu/tasks.h"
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
        block_groups_(groups_),
        fold_(multiplies_by_twos(machine, problem) ? 2 : 1),
        block_channels_(choose_block_channels(machine, problem)),
        panels_(arithmetic_, filters_,
                problem.operands.taps() * round_up(channels_, block_channels_)),
        block_elements_(problem.operands.taps() * block_channels_ * panels_.width()),
        weight_strides_(problem.operands.packed_strides(block_channels_ * panels_.width())),
        x_{problem.x},
        y_{problem.y},
        threads_(machine.threads_for(cycles_across_filters(machine, problem))) {
    pack(problem.operands);
    if (x_.image.dtype != accumulator_ ||
        (x_.image.channel_stride != 1 && groups_ * channels_ > 1)) {
      block_groups_ = machine.block_size(groups_, divide_up(64, channels_));
      x_.pitch = spread_pitch(block_groups_ * channels_, accumulator_);
    }
    choose_shares(problem);
    // Threads that kept adding to their parts of the same pixels would fight over cache lines.
    const bool is_contended = panel_shares_ > 1 && block_channels_ < channels_;
    if (y_.image.dtype != accumulator_ || y_.image.channel_stride != 1 || panels_.is_ragged() ||
        is_contended) {
      y_.pitch = panels_.width();
    }
    choose_tiles(machine, problem);
  }

  void run(Tensors inputs, Tensors outputs) const {
    const int64_t share_panels = groups_ * panels_.count() / panel_shares_;
    share_tasks(threads_, tiling_.size() * groups_ * panels_.count(), [&](Tasks& tasks) {
      Scratch scratch{{isa_, tiling_, accumulator_, x_, y_}};
      while (const std::optional<int64_t> task = tasks.take()) {
        const int64_t share = *task / share_panels / tiling_.size();
        const int64_t panel = share * share_panels + *task % share_panels;
        move_to(*task / share_panels % tiling_.size(), scratch);
        const Address x = read_group(address_of(inputs[0]), panel / panels_.count(), scratch);
        convolve_panel(x, address_of(outputs[0]), panel, scratch);
      }
    });
  }

 private:
  struct Scratch {
    Tile tile;
    int64_t tile_index = -1;
    // The groups whose input the tile has read, and where it is.
    Range groups{};
    Address input{};
    // The pixels of all the tile's regions, in turn.
    std::vector<Offsets> pixels{};
    // The regions that those came from, perhaps of an earlier tile: most have the same pixels.
    std::vector<Region> listed{};
    // About how many taps of tiles of pixels the micro-kernel goes through, in all the regions.
    int64_t tile_taps = 0;
    StepList segments{};
  };

  int64_t channel_stride() const { return x_.pitch == 0 ? x_.image.channel_stride : 1; }

  int64_t weight_bytes() const { return groups_ * panels_.elements() * size_of(accumulator_); }
  // Large tiles then save no reading of weights, and there are none to fetch ahead.
  bool keeps_weights_cached() const { return weight_bytes() < Machine::l2_bytes() / 4; }

  // Gives the group's first channel, which is read with those of its neighbours.
  Address read_group(Address x, int64_t group, Scratch& scratch) const {
    if (group < scratch.groups.begin || group >= scratch.groups.end) {
      scratch.groups = {group, std::min(group + block_groups_, groups_)};
      scratch.input =
          scratch.tile.read(x + group * channels_ * x_.image.channel_stride,
                            {{scratch.groups.size() * channels_, x_.image.channel_stride, 1}});
    }
    return scratch.input + (group - scratch.groups.begin) * channels_ * channel_stride();
  }

  void move_to(int64_t index, Scratch& scratch) const {
    if (std::exchange(scratch.tile_index, index) == index) return;
    scratch.tile.move_to(index);
    scratch.groups = {};
    list_pixels(scratch);
    scratch.tile_taps = 1;
    for (const Region& region : scratch.tile.regions()) {
      scratch.tile_taps += divide_up(LoopNest(region.pixels).steps(), arithmetic_.tile_rows + 1) *
                           LoopNest(scratch.tile.tap_loops(region, weight_strides_)).steps();
    }
  }

  void list_pixels(Scratch& scratch) const {
    const auto have_same_pixels = [](const Region& a, const Region& b) {
      return a.start == b.start && a.pixels == b.pixels;
    };
    if (std::ranges::equal(scratch.tile.regions(), scratch.listed, have_same_pixels)) return;
    scratch.listed = scratch.tile.regions();
    scratch.pixels.resize(tiling_.most_outputs());
    Offsets* next = scratch.pixels.data();
    for (const Region& region : scratch.listed)
      next = write_steps(LoopNest(region.pixels), region.start, next);
  }

  // Weights become [group][panel][channel block][tap][channel][filter], and the bias
  // [group][panel][filter].
  void pack(const Filters& operands) {
    const int64_t bias_pitch = panels_.count() * panels_.width();
    weights_ = Buffer(accumulator_, groups_ * panels_.elements());
    bias_ = Buffer(accumulator_, groups_ * bias_pitch);
    if (panels_.is_ragged()) weights_.clear();
    bias_.clear();
    for (int64_t first = 0; first < channels_; first += block_channels_) {
      LoopNest loops = operands.packing_loops(weight_strides_);
      loops.push({groups_, operands.group_stride, panels_.elements()});
      loops.push({std::min(block_channels_, channels_ - first) / fold_,
                  fold_ * operands.channel_stride, fold_ * panels_.width()});
      loops.push({fold_, operands.channel_stride, 1});
      panels_.pack(isa_, operands.weights + first * operands.channel_stride, operands.filter_stride,
                   loops, weights_ + first / block_channels_ * block_elements_, fold_);
    }
    if (!operands.bias) return;
    Panels(arithmetic_, filters_, 1)
        .pack(isa_, *operands.bias, operands.bias_stride,
              {{groups_, filters_ * operands.bias_stride, bias_pitch}}, bias_.start());
  }

  // The part of a panel that every pixel of a tile meets in turn stays in the L2 cache.
  int64_t choose_block_channels(const Machine& machine, const SlidingProblem& problem) const {
    const int64_t channel_bytes =
        Panels(arithmetic_, filters_, problem.operands.taps()).panel_elements() *
        size_of(accumulator_);
    const int64_t fitting = Machine::l2_bytes() / channel_bytes;
    // Lines of the input are fetched in twos, so a large kernel's blocks may take more room.
    const int64_t most = machine.block_size(
        channels_, std::max(fitting / 6, std::clamp<int64_t>(fitting / 2, 16, 32)));
    return even_block(channels_, most, fold_);
  }

  // Threads split whichever is larger, the weights or the input, and each reads all of the other.
  void choose_shares(const SlidingProblem& problem) {
    int64_t input_elements = channels_;
    for (const SlidingAxis& axis : problem.axes) input_elements *= axis.inputs;
    if (panels_.elements() > input_elements) {
      panel_shares_ = std::gcd<int64_t>(threads_, groups_ * panels_.count());
    }
  }

  void choose_tiles(const Machine& machine, const SlidingProblem& problem) {
    const int64_t size = size_of(accumulator_);
    tiling_ = Tiling(
        machine, problem.axes,
        {.bytes = Machine::l2_bytes() / 2,
         .input_pixel_bytes = block_groups_ * channels_ * size,
         .output_pixel_bytes =
             (keeps_weights_cached() ? groups_ * filters_ : panels_.width()) * size,
         .least_pixels = 96 * problem.phases(),
         .threads = threads_ / panel_shares_,
         .wanted =
             threads_ == 1 ? 1 : divide_up(kTasksPerThread * threads_, groups_ * panels_.count())});
  }

  // The larger of the next block of weights and the planes that a buffered tile will be moved to.
  Upcoming choose_upcoming(Address next_weights, Address y, int64_t channels,
                           const Scratch& scratch) const {
    const auto step_for = [&](int64_t bytes) {
      return std::min(kCacheLineBytes, divide_up(bytes, scratch.tile_taps * channels));
    };
    const Range span = scratch.tile.output_span();
    const int64_t size = size_of(y.dtype);
    if (y_.image.channel_stride < span.size() || span.size() * panels_.width() < block_elements_) {
      // A few pixels leave the whole cache to the weights, and no time to fetch them twice.
      const bool is_tiny = std::ssize(scratch.pixels) <= arithmetic_.tile_rows;
      if (keeps_weights_cached() || (is_tiny && weight_bytes() < Machine::l2_bytes()))
        return {next_weights.bytes};
      const int64_t bytes = block_elements_ * size_of(accumulator_);
      return {next_weights.bytes, bytes, bytes, step_for(bytes)};
    }
    // A row is left only between tiles of pixels, so some fetches overshoot.
    return {(y + span.begin).bytes, span.size() * size, y_.image.channel_stride * size,
            step_for(span.size() * size * panels_.width() * 5 / 4)};
  }

  // `x` is the input of the panel's group, and `index` counts the panels of all groups.
  void convolve_panel(Address x, Address y, int64_t index, Scratch& scratch) const {
    const Tile& tile = scratch.tile;
    const int64_t group = index / panels_.count();
    const int64_t panel = index % panels_.count();
    y = y + (group * filters_ + panel * panels_.width()) * y_.image.channel_stride;
    const auto multiply = fold_ == 2 ? arithmetic_.multiply_by_twos : arithmetic_.multiply;
    Address weights = weights_ + index * panels_.panel_elements();
    for (int64_t first = 0; first < channels_; first += block_channels_) {
      const Loop channels{std::min(block_channels_, channels_ - first) / fold_,
                          fold_ * channel_stride(), fold_ * panels_.width()};
      Upcoming upcoming = choose_upcoming(weights + block_elements_, y, channels.size, scratch);
      const Offsets* pixels = scratch.pixels.data();
      for (const Region& region : tile.regions()) {
        LoopNest loops(tile.tap_loops(region, weight_strides_));
        loops.push(channels);
        const bool has_taps = loops.steps() > 0;
        const Loop depth = loops.merge().take_innermost();
        const Offsets start{first * channel_stride(), region.first_weight(weight_strides_)};
        const std::span rows(pixels, LoopNest(region.pixels).steps());
        pixels += rows.size();
        multiply({.scalars = x.bytes,
                  .vectors = weights.bytes,
                  .sums = tile.place(y).bytes,
                  .initial = first == 0 ? (bias_ + index * panels_.width()).bytes : nullptr,
                  .rows = rows,
                  .segments =
                      has_taps ? scratch.segments.list(loops, start) : std::span<const Offsets>(),
                  .depth = depth,
                  .panel_vectors = panels_.vectors(panel),
                  .overlap = panels_.overlap(panel)},
                 upcoming);
      }
      weights = weights + block_elements_;
    }
    tile.write_back(y, {{panels_.columns(panel), 1, y_.image.channel_stride}});
  }

  const Primitives& isa_;
  DType accumulator_;
  const Arithmetic& arithmetic_;
  int64_t groups_;
  int64_t channels_;
  int64_t filters_;
  // The groups whose input is read at once.
  int64_t block_groups_;
  // The channels in a step of the micro-kernel.
  int64_t fold_;
  int64_t block_channels_;
  Panels panels_;
  int64_t block_elements_;
  PixelDims weight_strides_;
  ImageAccess x_;
  ImageAccess y_;
  int threads_;
  Buffer weights_;
  Buffer bias_;
  // A task is one panel on one tile. They are ordered [share of the panels][tile][panel].
  int64_t panel_shares_ = 1;
  Tiling tiling_;
};

}  // namespace

Kernel slide_across_filters(const Machine& machine, const SlidingProblem& problem) {
  return make_kernel<AcrossFilters>(machine, problem);
}

}  // namespace opjury::ops::cpu
