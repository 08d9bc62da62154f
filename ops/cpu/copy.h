#pragma once

// The strided copy behind data movement, packing and staging.

#include "ops/cpu/loops.h"
#include "ops/cpu/memory.h"
#include "ops/cpu/vector/primitives.h"

namespace opjury::ops::cpu {

// Copies in the longest runs that the strides allow, and converts where the dtypes differ, as
// Primitives::convert lists them. Source strides may be 0 or negative.
void copy_elements(const Primitives& isa, Address from, Address to, LoopNest loops);

// Shows blocks of a strided tensor as contiguous rows of a working dtype. Blocks that already are
// such rows stay in place; the others pass through a buffer.
class RowBuffer {
 public:
  // `side` picks this tensor's strides from the loops.
  RowBuffer(const Primitives& isa, int64_t Loop::*side, DType dtype, int64_t capacity)
      : isa_(isa), side_(side), dtype_(dtype), capacity_(capacity) {}

  // Where the row is, or is to be written.
  Address place(Address block, const LoopNest& loops);
  Address read(Address block, const LoopNest& loops);
  // Moves what was written at place() into the tensor.
  void write_back(Address block, const LoopNest& loops) const;

 private:
  bool is_in_place(Address block, const LoopNest& loops) const;

  const Primitives& isa_;
  int64_t Loop::*side_;
  DType dtype_;
  int64_t capacity_;
  Buffer buffer_;
};

// Elements in a block that goes through a RowBuffer, such that a few of them fit in the L1 cache.
inline constexpr int64_t kRowElements = 2048;

}  // namespace opjury::ops::cpu
