#include "ops/cpu/window/tiles.h"

#include "ops/cpu/copy.h"

namespace opjury::ops::cpu {
namespace {

// How many slices each axis is cut into.
class TileGrid {
 public:
  TileGrid(const Machine& machine, const SlidingAxes& axes, const TileLimits& limits)
      : axes_(axes) {
    while (bytes(limits) > static_cast<double>(limits.bytes) &&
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
    for (int axis = 0; axis < kPixelAxes; ++axis)
      input_bytes *= within_input(axis, span(axis) + axes_[axis].halo);
    // Each output pixel also has two entries in the regions' lists.
    return input_bytes + static_cast<double>(pixels() * (limits.output_pixel_bytes + 16));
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

// Adds the next output's window to a run, if it fits.
bool extend_run(Run& run, const Window& window) {
  const Window& first = run.window;
  if (window.taps != first.taps || window.first_tap != first.first_tap ||
      window.counted != first.counted)
    return false;
  if (run.outputs == 1) run.shift = window.first_input - first.first_input;
  if (window.first_input != first.first_input + run.outputs * run.shift) return false;
  ++run.outputs;
  return true;
}

}  // namespace

Tiling::Tiling(const Machine& machine, const SlidingAxes& axes, const TileLimits& limits) {
  const TileGrid grid(machine, axes, limits);
  runs_.reserve(16);
  for (int i = 0; i < kPixelAxes; ++i) {
    axes_[i] = {axes[i].period, axes[i].tap_step, axes[i].input_step,
                std::vector<Slice>(grid.slices(i))};
    for (int64_t slice = 0; slice < grid.slices(i); ++slice) {
      axes_[i].slices[slice] = add_slice(axes[i], share_of(axes[i].outputs, slice, grid.slices(i)));
    }
  }
}

Slice Tiling::add_slice(const SlidingAxis& axis, Range outputs) {
  const int64_t first_run = std::ssize(runs_);
  Range inputs{axis.inputs, 0};
  for (int64_t first = outputs.begin; first < std::min(outputs.end, outputs.begin + axis.period);
       ++first) {
    for (int64_t output = first; output < outputs.end; output += axis.period) {
      const Window window = axis.window(output);
      if (output == first || !extend_run(runs_.back(), window))
        runs_.push_back({output, 1, window, 0});
      if (window.taps == 0) continue;
      const int64_t last_input = window.first_input + (window.taps - 1) * axis.input_step;
      inputs = {std::min({inputs.begin, window.first_input, last_input}),
                std::max({inputs.end, window.first_input + 1, last_input + 1})};
    }
  }
  return {outputs, inputs.end == 0 ? Range{} : inputs, {first_run, std::ssize(runs_)}};
}

int64_t Tiling::size() const {
  int64_t tiles = 1;
  for (const Axis& axis : axes_) tiles *= std::ssize(axis.slices);
  return tiles;
}

int64_t Tiling::most_pixels(Range Slice::*side) const {
  int64_t pixels = 1;
  for (const Axis& axis : axes_) {
    int64_t longest = 0;
    for (const Slice& slice : axis.slices) longest = std::max(longest, (slice.*side).size());
    pixels *= longest;
  }
  return pixels;
}

double Region::divisor() const {
  double product = 1;
  for (const Run* run : runs) product *= static_cast<double>(run->window.counted);
  return product;
}

Tile::Tile(const Primitives& isa, const Tiling& tiling, DType accumulator, const ImageAccess& x,
           const ImageAccess& y)
    : isa_(isa),
      tiling_(tiling),
      input_{x, {accumulator, tiling.most_inputs() * x.pitch}},
      output_{y, {accumulator, tiling.most_outputs() * y.pitch}},
      input_pixels_(DType::i64, tiling.most_outputs()),
      output_pixels_(DType::i64, tiling.most_outputs()) {}

void Tile::Box::cover(const std::array<const Slice*, kPixelAxes>& slices, Range Slice::*side) {
  start = 0;
  int64_t pitch = access.pitch;
  for (int axis = kPixelAxes - 1; axis >= 0; --axis) {
    const Range range = slices[axis]->*side;
    start += range.begin * access.image.strides[axis];
    sizes[axis] = range.size();
    strides[axis] = access.pitch == 0 ? access.image.strides[axis] : pitch;
    pitch *= range.size();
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
  input_.cover(slices_, &Slice::inputs);
  output_.cover(slices_, &Slice::outputs);
  regions_.clear();
  listed_pixels_ = 0;
  Region region{};
  add_regions(0, region, {}, {});
}

void Tile::add_regions(int axis, Region& region, Offsets start, const LoopNest& pixels) {
  if (axis == kPixelAxes) {
    int64_t* inputs = (input_pixels_ + listed_pixels_).as<int64_t>();
    int64_t* outputs = (output_pixels_ + listed_pixels_).as<int64_t>();
    regions_.push_back({region.runs, inputs, outputs, pixels.steps()});
    listed_pixels_ += pixels.steps();
    return for_each_step(pixels, start, [&](Offsets pixel) {
      *inputs++ = pixel.from;
      *outputs++ = pixel.to;
    });
  }
  const Slice& slice = *slices_[axis];
  const int64_t input_stride = input_.strides[axis];
  const int64_t output_stride = output_.strides[axis];
  for (const Run& run : std::span(tiling_.runs_).subspan(slice.runs.begin, slice.runs.size())) {
    region.runs[axis] = &run;
    LoopNest deeper = pixels;
    deeper.push(
        {run.outputs, run.shift * input_stride, tiling_.axes_[axis].period * output_stride});
    add_regions(axis + 1, region,
                {start.from + (run.window.first_input - slice.inputs.begin) * input_stride,
                 start.to + (run.first_output - slice.outputs.begin) * output_stride},
                deeper);
  }
}

Address Tile::read(Address x, const LoopNest& channels) const {
  if (input_.access.pitch == 0) return x + input_.start;
  LoopNest loops;
  for (int axis = 0; axis < kPixelAxes; ++axis) {
    loops.push({input_.sizes[axis], input_.access.image.strides[axis], input_.strides[axis]});
  }
  loops.append(channels);
  if (loops.steps() > 0) copy_elements(isa_, x + input_.start, input_.buffer.start(), loops);
  return input_.buffer.start();
}

Address Tile::place(Address y) const {
  return output_.access.pitch == 0 ? y + output_.start : output_.buffer.start();
}

void Tile::write_back(Address y, const LoopNest& channels) const {
  if (output_.access.pitch == 0) return;
  LoopNest loops;
  for (int axis = 0; axis < kPixelAxes; ++axis) {
    loops.push({output_.sizes[axis], output_.strides[axis], output_.access.image.strides[axis]});
  }
  loops.append(channels);
  copy_elements(isa_, output_.buffer.start(), y + output_.start, loops);
}

LoopNest Tile::tap_loops(const Region& region, const PixelDims& weight_strides) const {
  LoopNest loops;
  for (int i = 0; i < kPixelAxes; ++i) {
    const Tiling::Axis& axis = tiling_.axes_[i];
    loops.push({region.runs[i]->window.taps, axis.input_step * input_.strides[i],
                axis.tap_step * weight_strides[i]});
  }
  return loops;
}

int64_t Tile::first_weight(const Region& region, const PixelDims& weight_strides) {
  int64_t offset = 0;
  for (int i = 0; i < kPixelAxes; ++i)
    offset += region.runs[i]->window.first_tap * weight_strides[i];
  return offset;
}

std::span<const Offsets> Tile::list_taps(const LoopNest& loops, Offsets start) {
  const size_t count = loops.steps();
  if (taps_.size() < count) taps_.resize(count);
  Offsets* next = taps_.data();
  for_each_step(loops, start, [&](Offsets tap) { *next++ = tap; });
  return {taps_.data(), count};
}

}  // namespace opjury::ops::cpu
