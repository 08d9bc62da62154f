// Convolution in bf16 on a PairUnit, as an implicit GEMM. Each tile of the input is copied to
// [group][pixel][channel], where the pixels of a region are the rows.

#include <utility>

#include "ops/cpu/tasks.h"
#include "ops/cpu/window/drivers.h"
#include "ops/cpu/window/pair_layout.h"
#include "ops/cpu/window/tiles.h"

namespace opjury::ops::cpu {
namespace {

class InPairs {
 public:
  InPairs(const Machine& machine, const SlidingProblem& problem)
      : isa_(machine.isa()),
        kernel_(*machine.pair_kernel()),
        problem_(problem),
        layout_(kernel_, problem),
        panels_(kernel_, problem.filters, layout_.blocks, problem.operands.taps()),
        weight_strides_(problem.operands.packed_strides(panels_.tap_elements())),
        block_groups_(machine.block_size(problem.groups, divide_up(64, problem.channels))),
        threads_(machine.threads_for(cycles_in_pairs(machine, problem))),
        stored_{problem.x},
        y_{problem.y, problem.y.channel_stride > 1 ? panels_.width() : 0} {
    pack(problem.operands);
    choose_tiles(machine);
  }

  void run(Tensors inputs, Tensors outputs) const {
    share_tasks(threads_, tiling_.size() * all_panels(), [&](Tasks& tasks) {
      Scratch scratch{{isa_, tiling_, DType::bf16, stored_, y_}, {kernel_, row_pitch()}};
      scratch.input = Buffer(DType::bf16, block_groups_ * group_pitch_ + scratch.strips.overrun());
      while (const std::optional<int64_t> task = tasks.take()) {
        const int64_t panel = *task % all_panels();
        move_to(*task / all_panels(), address_of(inputs[0]), scratch);
        const Address x = read_group(address_of(inputs[0]), panel / panels_.count(), scratch);
        convolve_panel(x, address_of(outputs[0]), panel, scratch);
      }
    });
  }

 private:
  // What one region has of the scratch's lists.
  struct Part {
    Range rows;
    Range segments;
  };

  struct Scratch {
    Tile tile;
    Strips strips;
    Buffer input{};
    int64_t tile_index = -1;
    // The groups that `input` holds.
    Range groups{};
    // From the image to `input`, for the pixels that are not padding.
    Offsets start{};
    std::array<Loop, kPixelAxes> pixels{};
    std::vector<Offsets> segments{};
    std::vector<Part> parts{};
    // How many segments the micro-kernel goes through for one panel.
    int64_t steps = 0;
    Fetching next_input{};
  };

  int64_t all_panels() const { return problem_.groups * panels_.count(); }
  int64_t row_pitch() const { return layout_.shift * layout_.pixel_pitch; }
  bool keeps_weights_cached() const {
    return problem_.groups * panels_.elements() * size_of(DType::bf16) < Machine::l2_bytes() / 3;
  }

  void pack(const Filters& operands) {
    const int64_t bias_pitch = panels_.count() * panels_.width();
    weights_ = Buffer(DType::bf16, problem_.groups * panels_.elements());
    bias_ = Buffer(DType::f32, problem_.groups * bias_pitch);
    weights_.clear();
    bias_.clear();
    LoopNest others = operands.packing_loops(weight_strides_);
    others.push({problem_.groups, operands.group_stride, panels_.elements()});
    panels_.pack(isa_, operands.weights, operands.channel_stride, problem_.filters,
                 operands.filter_stride, others, weights_.start());
    if (!operands.bias) return;
    copy_elements(isa_, *operands.bias, bias_.start(),
                  {{problem_.groups, problem_.filters * operands.bias_stride, bias_pitch},
                   {problem_.filters, operands.bias_stride, 1}});
  }

  void choose_tiles(const Machine& machine) {
    const int64_t size = size_of(DType::bf16);
    tiling_ = Tiling(
        machine, layout_.axes,
        {.bytes = Machine::l2_bytes() / (keeps_weights_cached() ? 6 : 2),
         .input_pixel_bytes = block_groups_ * layout_.pixel_pitch * size,
         .output_pixel_bytes =
             (keeps_weights_cached() && y_.pitch == 0 ? problem_.filters : panels_.width()) * size,
         .least_pixels = 4 * kernel_.block_rows * problem_.phases(),
         .wanted = threads_ == 1 ? 1 : divide_up(kTasksPerThread * threads_, all_panels())});
    group_pitch_ = layout_.pixel_pitch;
    for (int axis = kWidth; axis >= kBatch; --axis) {
      stored_.image.strides[axis] = group_pitch_;
      // A strip can then run on from one row into the next.
      group_pitch_ *= round_up(std::max<int64_t>(tiling_.most_inputs(axis), 1),
                               axis == kWidth ? layout_.shift : 1);
    }
  }

  void move_to(int64_t index, Address x, Scratch& scratch) const {
    if (std::exchange(scratch.tile_index, index) == index) return;
    scratch.tile.move_to(index);
    scratch.groups = {};
    locate_input(scratch);
    list_parts(scratch);
    // In a dense channels-last image, the next tile follows this one.
    const int64_t pixels = LoopNest(scratch.pixels).steps();
    int64_t span = 0;
    for (const Loop& loop : scratch.pixels) span += (loop.size - 1) * loop.from;
    const bool is_dense = problem_.x.channel_stride <= 1 && pixels > 0 &&
                          span <= pixels * problem_.groups * problem_.channels;
    scratch.next_input =
        is_dense && index + 1 < tiling_.size()
            ? Fetching(x + (scratch.start.from + span), 1, 0, span, scratch.steps * all_panels())
            : Fetching();
  }

  // Also clears the buffer, unless the padding is where it was.
  void locate_input(Scratch& scratch) const {
    const bool is_new = scratch.parts.empty();
    const Offsets earlier_start = std::exchange(scratch.start, {});
    const std::array<Loop, kPixelAxes> earlier = scratch.pixels;
    for (int axis = 0; axis < kPixelAxes; ++axis) {
      const Range stored = scratch.tile.inputs(axis);
      const PairLayout::Source& source = layout_.sources[axis];
      const int64_t first = source.first + stored.begin * source.step;
      const Range inside =
          steps_inside(first, source.step, stored.size(), problem_.axes[axis].inputs);
      const int64_t stride = problem_.x.strides[axis];
      scratch.pixels[axis] = {inside.size(), source.step * stride, stored_.image.strides[axis]};
      if (inside.size() == 0) continue;
      scratch.start.from += (first + inside.begin * source.step) * stride;
      scratch.start.to += inside.begin * stored_.image.strides[axis];
    }
    const bool has_moved =
        is_new || earlier_start.to != scratch.start.to ||
        !std::ranges::equal(earlier, scratch.pixels, {}, &Loop::size, &Loop::size);
    if (has_moved && layout_.has_zeros) scratch.input.clear();
  }

  void list_parts(Scratch& scratch) const {
    scratch.strips.clear();
    scratch.segments.clear();
    scratch.parts.clear();
    scratch.steps = 0;
    for (const Region& region : scratch.tile.regions()) {
      std::array<Loop, kPixelAxes> taps = scratch.tile.tap_loops(region, weight_strides_);
      if (layout_.joined_segments > 0)
        taps[kWidth] = {layout_.joined_segments, layout_.depth, layout_.depth * panels_.width()};
      // Neighbouring taps read nearly the same cache lines, so they come together.
      LoopNest loops{{layout_.blocks.count(), layout_.blocks.size(), panels_.block_elements()}};
      loops.append(taps);
      const int64_t first = std::ssize(scratch.segments);
      scratch.segments.resize(first + loops.steps());
      write_steps(loops, {0, region.first_weight(weight_strides_)},
                  scratch.segments.data() + first);
      LoopNest pixels(region.pixels);
      // Pixels that read nothing can share strips wherever they are.
      if (loops.steps() == 0) {
        for (Loop& loop : pixels.make_dense(&Loop::from)) loop.from *= row_pitch();
      }
      const Part part{scratch.strips.add(pixels, region.start),
                      {first, std::ssize(scratch.segments)}};
      scratch.parts.push_back(part);
      scratch.steps += divide_up(part.rows.size(), kernel_.block_rows) * part.segments.size();
    }
  }

  // Gives the group's part of the buffer, which is read with those of its neighbours.
  Address read_group(Address x, int64_t group, Scratch& scratch) const {
    if (group < scratch.groups.begin || group >= scratch.groups.end) {
      scratch.groups = {group, std::min(group + block_groups_, problem_.groups)};
      const int64_t stride = problem_.x.channel_stride;
      LoopNest rows(scratch.pixels);
      rows.push({scratch.groups.size(), problem_.channels * stride, group_pitch_});
      rows.push({problem_.channels, stride, 1});
      if (rows.steps() > 0) {
        copy_elements(isa_, x + (scratch.start.from + group * problem_.channels * stride),
                      scratch.input + scratch.start.to, rows);
      }
    }
    return scratch.input + (group - scratch.groups.begin) * group_pitch_;
  }

  // The next panel or the planes that a buffered tile will be moved to, if either is far away.
  std::optional<Fetching> choose_fetching(Address y, int64_t columns, int64_t index,
                                          const Scratch& scratch) const {
    const Range span = scratch.tile.output_span();
    const int64_t weights = keeps_weights_cached() ? 0 : panels_.panel_elements();
    if (y_.image.channel_stride >= span.size() && span.size() * columns > weights &&
        problem_.outgrows_cache())
      return Fetching(y + span.begin, columns, y_.image.channel_stride, span.size(), scratch.steps);
    if (weights == 0) return std::nullopt;
    return Fetching(weights_ + (index + 1) % all_panels() * weights, 1, 0, weights, scratch.steps);
  }

  // `x` is the input of the panel's group, and `index` counts the panels of all groups.
  void convolve_panel(Address x, Address y, int64_t index, Scratch& scratch) const {
    const int64_t first = index % panels_.count() * panels_.width();
    const int64_t columns = std::min(panels_.width(), problem_.filters - first);
    y = y + (index / panels_.count() * problem_.filters + first) * y_.image.channel_stride;
    std::optional<Fetching> fetching = choose_fetching(y, columns, index, scratch);
    for (const Part& part : scratch.parts) {
      kernel_.multiply(
          {.left = x.as<BFloat16>(),
           .panel = (weights_ + index * panels_.panel_elements()).as<BFloat16>(),
           .bias = (bias_ + index * panels_.width()).as<float>(),
           .output = scratch.tile.place(y).as<BFloat16>(),
           .rows = scratch.strips.rows().subspan(part.rows.begin, part.rows.size()),
           .row_pitch = row_pitch(),
           .segments =
               std::span(scratch.segments).subspan(part.segments.begin, part.segments.size()),
           .depth = layout_.depth,
           .width = panels_.width(),
           .columns = columns},
          fetching ? *fetching : scratch.next_input);
    }
    scratch.tile.write_back(y, {{columns, 1, y_.image.channel_stride}});
  }

  const Primitives& isa_;
  const PairKernel& kernel_;
  SlidingProblem problem_;
  PairLayout layout_;
  PairPanels panels_;
  PixelDims weight_strides_;
  // The groups whose input is read at once.
  int64_t block_groups_;
  int threads_;
  // The tiles take the buffer for an image that they read in place.
  ImageAccess stored_;
  int64_t group_pitch_ = 0;
  ImageAccess y_;
  Buffer weights_;
  Buffer bias_;
  // A task is one panel on one tile.
  Tiling tiling_;
};

}  // namespace

Kernel slide_in_pairs(const Machine& machine, const SlidingProblem& problem) {
  return make_kernel<InPairs>(machine, problem);
}

}  // namespace opjury::ops::cpu
