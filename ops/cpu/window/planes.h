#pragma once

// Tiles of channels-first planes, copied with their padding for drivers whose vectors hold
// neighbouring pixels. Those cannot skip padding pixel by pixel, so here alone it is stored.

#include <vector>

#include "ops/cpu/window/problem.h"

namespace opjury::ops::cpu {

// One axis of the buffer. It holds a few copies of the input, each of which starts at a tap.
class CopiedAxis {
 public:
  // A copy for each tap, in which neighbouring outputs read neighbouring elements.
  static CopiedAxis by_tap(const WindowAxis& window) {
    return {window, window.kernel, window.stride};
  }
  // The same, but taps that are a whole number of strides apart share a copy.
  static CopiedAxis by_phase(const WindowAxis& window);
  // One copy for all taps.
  static CopiedAxis whole(const WindowAxis& window);

  const WindowAxis& window() const { return window_; }
  int64_t copies() const { return copies_; }
  // From one element of a copy to the next in the input, and from one output to the next in a copy.
  int64_t step() const { return step_; }
  int64_t pace() const { return window_.stride / step_; }
  // Where a tap reads for the first output: in which copy, and how far into it.
  int64_t copy_of(int64_t tap) const { return tap % copies_; }
  int64_t position_of(int64_t tap) const { return (tap - copy_of(tap)) * window_.dilation / step_; }
  int64_t halo() const { return position_of(window_.kernel - 1); }
  int64_t length(int64_t outputs) const { return (outputs - 1) * pace() + halo() + 1; }

  // Cuts the outputs into tiles of at most about `most`, in whole units. The last tile takes the
  // remainder too, so none is smaller than a unit.
  void cut(int64_t most, int64_t unit);
  int64_t tiles() const { return tiles_; }
  Range tile(int64_t index) const;
  int64_t longest_tile() const { return std::max(tile(0).size(), tile(tiles_ - 1).size()); }

  // The input at the start of one copy for a tile, and the positions in it that are not padding.
  int64_t first_input(Range tile, int64_t copy) const {
    return tile.begin * window_.stride - window_.pad_begin + copy * window_.dilation;
  }
  Range inside(Range tile, int64_t copy) const {
    return steps_inside(first_input(tile, copy), step_, length(tile.size()), window_.input);
  }

 private:
  CopiedAxis(const WindowAxis& window, int64_t copies, int64_t step)
      : window_(window), copies_(copies), step_(step) {}

  WindowAxis window_;
  int64_t copies_;
  int64_t step_;
  int64_t unit_ = 1;
  int64_t tiles_ = 1;
};

// The buffer is [height's copy][channel][depth tap][width's copy][row][column].
struct PlaneLayout {
  // `row_length` is at least what the longest tile needs of a row.
  PlaneLayout(const SlidingProblem& problem, const CopiedAxis& rows, const CopiedAxis& columns,
              int64_t row_length);

  int64_t tiles() const { return depth.output * height.tiles() * width.tiles(); }
  int64_t height_tap(int64_t tap) const {
    return height.copy_of(tap) * height_pitch + height.position_of(tap) * row_pitch;
  }
  int64_t width_tap(int64_t tap) const {
    return width.copy_of(tap) * width_pitch + width.position_of(tap);
  }

  DType dtype;
  Image x;
  int64_t channels;
  WindowAxis depth;
  CopiedAxis height;
  CopiedAxis width;
  int64_t row_pitch;
  int64_t width_pitch;
  int64_t depth_pitch;
  int64_t channel_pitch;
  int64_t height_pitch;
  // Unused elements at the start, which put the first column after the padding on a cache line.
  int64_t lead = 0;
};

// One thread's view of the tile that it is working on.
class PlaneTile {
 public:
  PlaneTile(const Primitives& isa, const PlaneLayout& layout) : isa_(isa), layout_(layout) {}

  void move_to(int64_t index);
  Range rows() const { return rows_; }
  Range columns() const { return columns_; }
  // Of the tile's first pixel, in an image of the output's size.
  int64_t offset_in(const Image& image) const;
  // From the first to the last element that the tile reads of one channel.
  Range input_span() const { return input_span_; }

  // Fills the buffer from a group's first channel, and gives its start.
  Address read(Address x);

 private:
  struct Copy {
    Offsets start;
    std::array<Loop, 4> loops;
  };

  void list_copies();

  const Primitives& isa_;
  const PlaneLayout& layout_;
  int64_t index_ = -1;
  int64_t layer_ = 0;
  Range rows_{};
  Range columns_{};
  Range input_span_{};
  std::vector<Copy> copies_;
  // Those of the tile before.
  std::vector<Copy> earlier_copies_;
  Buffer buffer_;
  bool has_stale_padding_ = true;
};

}  // namespace opjury::ops::cpu
