#pragma once

// The operands of a PairProduct, as conv and gemm lay them out.

#include <bit>

#include "ops/cpu/copy.h"
#include "ops/cpu/pairs/unit.h"

namespace opjury::ops::cpu {

// The channels of a convolution, or the depth of a gemm, cut into equal blocks that a segment can
// take. Zeros fill the last block in both operands, so that no NaN meets what it should not.
class DepthBlocks {
 public:
  // A tile is quickest with whole cache lines, and vectors with the fewest zeros.
  DepthBlocks(const PairKernel& kernel, int64_t depth)
      : depth_(depth),
        count_(divide_up(depth, kMostPairDepth)),
        size_(kernel.strip_rows > 1 && count_ > 1 ? kMostPairDepth
                                                  : even_block(depth, kMostPairDepth, 2)) {}

  int64_t depth() const { return depth_; }
  int64_t count() const { return count_; }
  int64_t size() const { return size_; }
  bool needs_zeros() const { return count_ * size_ != depth_; }
  // Of a row of the left operand, whose blocks lie end to end.
  int64_t row_pitch() const {
    return count_ == 1 ? static_cast<int64_t>(std::bit_ceil<uint64_t>(size_))
                       : odd_lines(count_ * size_, DType::bf16);
  }

 private:
  int64_t depth_;
  int64_t count_;
  int64_t size_;
};

// The right operand, as [panel][block][tap][pair][column][2].
class PairPanels {
 public:
  PairPanels(const PairKernel& kernel, int64_t columns, const DepthBlocks& blocks, int64_t taps);

  int64_t count() const { return count_; }
  int64_t width() const { return width_; }
  int64_t tap_elements() const { return blocks_.size() * width_; }
  int64_t block_elements() const { return taps_ * tap_elements(); }
  int64_t panel_elements() const { return blocks_.count() * block_elements(); }
  int64_t elements() const { return count_ * panel_elements(); }

  // Packs the first `columns`, and leaves the zeros to the caller. `others` are the loops over
  // everything but the depth and the columns.
  void pack(const Primitives& isa, Address from, int64_t depth_stride, int64_t columns,
            int64_t column_stride, const LoopNest& others, Address to) const;

 private:
  DepthBlocks blocks_;
  int64_t taps_;
  int64_t width_;
  int64_t count_;
};

// A PairProduct's rows, with fillers wherever a strip has no row.
class Strips {
 public:
  Strips(const PairKernel& kernel, int64_t row_pitch)
      : strip_rows_(kernel.strip_rows), row_pitch_(row_pitch) {}

  // The elements after the last row that its strip's fillers may read.
  int64_t overrun() const { return (strip_rows_ - 1) * row_pitch_; }
  std::span<const Offsets> rows() const { return rows_; }
  void clear() { rows_.clear(); }
  // Appends whole strips, and gives where they are in rows().
  Range add(LoopNest loops, Offsets start);

 private:
  void fill_strip(int64_t next_row);

  int64_t strip_rows_;
  int64_t row_pitch_;
  std::vector<Offsets> rows_;
};

}  // namespace opjury::ops::cpu
