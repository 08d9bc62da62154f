#include "ops/cpu/window/tiles.h"

#include "ops/cpu/copy.h"

namespace opjury::ops::cpu {
namespace {

// How many slices each axis is cut into.
class TileGrid {
 public:
  TileGrid(const Machine& machine, const SlidingAxes& axes, const TileLimits& limits)
      : axes_(axes) {
    while ((bytes(limits) > static_cast<double>(limits.bytes) || count() < limits.wanted) &&
           pixels() >= 2 * limits.least_pixels) {
      if (!halve_outermost(true)) break;
    }
    const int64_t enough = machine.splits_finely() ? 4 : 8 * limits.threads;
    while ((count() % limits.threads != 0 || machine.splits_finely()) && count() < enough) {
      if (!halve_outermost(true) && !halve_outermost(false)) break;
    }
  }

  int64_t slices(int axis) const { return slices_[axis]; }

 private:
  int64_t extent(int axis) const { return divide_up(axes_[axis].outputs, slices_[axis]); }
  int64_t count() const { return slices_[0] * slices_[1] * slices_[2] * slices_[3]; }
  int64_t pixels() const { return extent(0) * extent(1) * extent(2) * extent(3); }
  double span(int axis) const { return static_cast<double>(extent(axis)) * axes_[axis].pace; }
  double within_input(int axis, double inputs) const {
    return std::min(inputs, static_cast<double>(axes_[axis].inputs));
  }

  double bytes(const TileLimits& limits) const {
    auto input_bytes = static_cast<double>(limits.input_pixel_bytes);
    for (int axis = 0; axis < kPixelAxes; ++axis) {
      input_bytes *= within_input(axis, span(axis) + axes_[axis].halo);
    }
    // A driver may also list each output pixel's offsets.
    return input_bytes +
           static_cast<double>(pixels() * (limits.output_pixel_bytes + sizeof(Offsets)));
  }

  // Outer axes go first, to keep rows long. Cutting a slice that is mostly halo saves little.
  bool halve_outermost(bool only_past_halo) {
    for (int axis = 0; axis < kPixelAxes; ++axis) {
      if (extent(axis) == 1) continue;
      if (only_past_halo && span(axis) < 2 * within_input(axis, axes_[axis].halo)) continue;
      slices_[axis] = std::min(2 * slices_[axis], axes_[axis].outputs);
      return true;
    }
    return false;
  }

  const SlidingAxes& axes_;
  PixelDims slices_{1, 1, 1, 1};
};

}  // namespace

Tiling::Tiling(const Machine& machine, const SlidingAxes& axes, const TileLimits& limits) {
  const TileGrid grid(machine, axes, limits);
  runs_.reserve(16);
  for (int i = 0; i < kPixelAxes; ++i) {
    axes_[i] = {axes[i].period, axes[i].tap_step, axes[i].input_step,
                std::vector<Slice>(grid.slices(i))};
    for (int64_t slice = 0; slice < grid.slices(i); ++slice) {
      const int64_t first_run = std::ssize(runs_);
      const Range outputs = share_of(axes[i].outputs, slice, grid.slices(i));
      const Range inputs = append_runs(axes[i], outputs, runs_);
      axes_[i].slices[slice] = {outputs, inputs, {first_run, std::ssize(runs_)}};
    }
  }
}

int64_t Tiling::size() const {
  int64_t tiles = 1;
  for (const Axis& axis : axes_) tiles *= std::ssize(axis.slices);
  return tiles;
}

int64_t Tiling::longest(const Axis& axis, Range Slice::*side) {
  int64_t most = 0;
  for (const Slice& slice : axis.slices) most = std::max(most, (slice.*side).size());
  return most;
}

int64_t Tiling::most_pixels(Range Slice::*side) const {
  int64_t pixels = 1;
  for (const Axis& axis : axes_) pixels *= longest(axis, side);
  return pixels;
}

double Region::divisor() const {
  double product = 1;
  for (const Run* run : runs) product *= static_cast<double>(run->window.counted);
  return product;
}

int64_t Region::first_weight(const PixelDims& weight_strides) const {
  int64_t offset = 0;
  for (int i = 0; i < kPixelAxes; ++i) offset += runs[i]->window.first_tap * weight_strides[i];
  return offset;
}

Tile::Tile(const Primitives& isa, const Tiling& tiling, DType accumulator, const ImageAccess& x,
           const ImageAccess& y)
    : isa_(isa),
      tiling_(tiling),
      input_{
          x,
          {accumulator,
           x.pitch == 0 ? 0 : tiling.most_inputs() * x.pitch + isa.arithmetic(accumulator).lanes}},
      output_{y, {accumulator, tiling.most_outputs() * y.pitch}} {
  regions_.reserve(16);
}

void Tile::cover(Box& box, Range Slice::*side) const {
  box.start = 0;
  box.pixels = {};
  int64_t pixels = 1;
  for (int axis = kPixelAxes - 1; axis >= 0; --axis) {
    const Range range = slices_[axis]->*side;
    const Loop loop{range.size(), box.access.image.strides[axis], pixels * box.access.pitch};
    box.strides[axis] = box.access.pitch == 0 ? loop.from : loop.to;
    box.start += range.begin * loop.from;
    box.pixels.push(loop);
    pixels *= range.size();
  }
}

void Tile::move_to(int64_t index) {
  if (index == index_) return;
  index_ = index;
  for (int axis = kPixelAxes - 1; axis >= 0; --axis) {
    const std::vector<Slice>& slices = tiling_.axes_[axis].slices;
    slices_[axis] = &slices[index % std::ssize(slices)];
    index /= std::ssize(slices);
  }
  cover(input_, &Slice::inputs);
  cover(output_, &Slice::outputs);
  regions_.clear();

  Region region{};
  add_regions(0, region, {});
}

void Tile::add_regions(int axis, Region& region, Offsets start) {
  if (axis == kPixelAxes) {
    region.start = start;
    return regions_.push_back(region);
  }
  const Slice& slice = *slices_[axis];
  const int64_t input_stride = input_.strides[axis];
  const int64_t output_stride = output_.strides[axis];
  for (const Run& run : std::span(tiling_.runs_).subspan(slice.runs.begin, slice.runs.size())) {
    region.runs[axis] = &run;
    region.pixels[axis] = {run.outputs, run.shift * input_stride,
                           tiling_.axes_[axis].period * output_stride};
    add_regions(axis + 1, region,
                {start.from + (run.window.first_input - slice.inputs.begin) * input_stride,
                 start.to + (run.first_output - slice.outputs.begin) * output_stride});
  }
}

Range Tile::output_span() const {
  int64_t last = output_.start;
  for (const Loop& loop : output_.pixels) last += (loop.size - 1) * loop.from;
  return {output_.start, last + 1};
}

Address Tile::read(Address x, LoopNest channels) const {
  if (input_.access.pitch == 0) return x + input_.start;
  channels.append(input_.pixels);
  if (channels.steps() > 0) {
    copy_elements(isa_, x + input_.start, input_.buffer.start(), channels);
  }
  return input_.buffer.start();
}

Address Tile::place(Address y) const {
  return output_.access.pitch == 0 ? y + output_.start : output_.buffer.start();
}

void Tile::write_back(Address y, LoopNest channels) const {
  if (output_.access.pitch == 0) return;
  for (const Loop& loop : output_.pixels) channels.push({loop.size, loop.to, loop.from});
  copy_elements(isa_, output_.buffer.start(), y + output_.start, channels);
}

std::array<Loop, kPixelAxes> Tile::tap_loops(const Region& region,
                                             const PixelDims& weight_strides) const {
  std::array<Loop, kPixelAxes> loops{};
  for (int i = 0; i < kPixelAxes; ++i) {
    const Tiling::Axis& axis = tiling_.axes_[i];
    loops[i] = {region.runs[i]->window.taps, axis.input_step * input_.strides[i],
                axis.tap_step * weight_strides[i]};
  }
  return loops;
}

}  // namespace opjury::ops::cpu
