#pragma once

// The output's pixels, cut into tiles that fit the cache, and each tile into regions whose pixels
// all have the same taps: the interior, each edge, each corner, each phase of a transposed
// convolution. A micro-kernel handles a region with no test for borders.

#include <vector>

#include "ops/cpu/machine.h"
#include "ops/cpu/window/axis.h"

namespace opjury::ops::cpu {

// One axis of a tile.
struct Slice {
  Range outputs;
  Range inputs;
  // Indices into the Tiling's runs.
  Range runs;
};

struct TileLimits {
  // What a tile may occupy, and what each of its pixels adds to that.
  int64_t bytes;
  int64_t input_pixel_bytes;
  int64_t output_pixel_bytes;
  // Tiles are not cut below this to save bytes.
  int64_t least_pixels = 1;
  // Cutting goes on until this many threads can share the tiles evenly.
  int64_t threads = 1;
  // And until there are this many, as far as `least_pixels` allows.
  int64_t wanted = 1;
};

class Tiling {
 public:
  Tiling() = default;
  Tiling(const Machine& machine, const SlidingAxes& axes, const TileLimits& limits);

  int64_t size() const;
  // The most pixels that any tile has.
  int64_t most_inputs() const { return most_pixels(&Slice::inputs); }
  int64_t most_outputs() const { return most_pixels(&Slice::outputs); }
  // The same along one axis.
  int64_t most_inputs(int axis) const { return longest(axes_[axis], &Slice::inputs); }

 private:
  friend class Tile;

  struct Axis {
    int64_t period;
    int64_t tap_step;
    int64_t input_step;
    std::vector<Slice> slices;
  };

  static int64_t longest(const Axis& axis, Range Slice::*side);
  int64_t most_pixels(Range Slice::*side) const;

  std::array<Axis, kPixelAxes> axes_{};
  std::vector<Run> runs_;
};

// How a micro-kernel reaches an image: in place, or through a buffer that holds the tile's pixels
// in row-major order, each `pitch` elements of the accumulator type. An input's buffer has a
// vector to spare at its end.
struct ImageAccess {
  Image image;
  // 0 for in place.
  int64_t pitch = 0;
};

struct Region {
  std::array<const Run*, kPixelAxes> runs;
  // Where each pixel's first tap reads, and where the pixel is written.
  Offsets start;
  std::array<Loop, kPixelAxes> pixels;

  double divisor() const;
  int64_t first_weight(const PixelDims& weight_strides) const;
};

// One thread's view of the tile that it is working on.
class Tile {
 public:
  Tile(const Primitives& isa, const Tiling& tiling, DType accumulator, const ImageAccess& x,
       const ImageAccess& y);

  void move_to(int64_t index);
  const std::vector<Region>& regions() const { return regions_; }

  Range inputs(int axis) const { return slices_[axis]->inputs; }
  // Where the regions' offsets count from in an input that is read in place.
  int64_t input_start() const { return input_.start; }
  // From the first to the last of the tile's pixels in the output's memory.
  Range output_span() const;

  // These take the address of a channel of the image's first pixel, and give what the regions'
  // offsets count from. `channels` copies the part of a pixel that is wanted.
  Address read(Address x, LoopNest channels) const;
  Address place(Address y) const;
  void write_back(Address y, LoopNest channels) const;

  // The loops over a region's taps, from the input to the weights.
  std::array<Loop, kPixelAxes> tap_loops(const Region& region,
                                         const PixelDims& weight_strides) const;

 private:
  // The tile's box of pixels in one image.
  struct Box {
    ImageAccess access;
    Buffer buffer;
    // What the regions' offsets step by: in the buffer, if there is one.
    PixelDims strides{};
    // The first pixel in the image, and the loops from there to the buffer.
    int64_t start = 0;
    LoopNest pixels{};
  };

  void cover(Box& box, Range Slice::*side) const;
  void add_regions(int axis, Region& region, Offsets start);

  const Primitives& isa_;
  const Tiling& tiling_;
  Box input_;
  Box output_;
  int64_t index_ = -1;
  std::array<const Slice*, kPixelAxes> slices_{};
  std::vector<Region> regions_;
};

}  // namespace opjury::ops::cpu
