#pragma once

// Instructions that multiply pairs of bf16 values and add both products to an f32 sum. They flush
// subnormal values to zero, so only a Context that allows it gets them.

#include "ops/cpu/memory.h"
#include "ops/cpu/vector/primitives.h"

namespace opjury::ops::cpu {

// The sums in a vector, or in a row of a tile.
inline constexpr int64_t kPairLanes = 16;
// The elements in a row of a tile, which are a cache line.
inline constexpr int64_t kMostPairDepth = 32;

// Rows of memory that will be needed soon, of which a micro-kernel fetches a part for each segment.
class Fetching {
 public:
  Fetching() = default;
  // Spread over so many segments, unless that would hold them up.
  Fetching(Address start, int64_t rows, int64_t pitch, int64_t length, int64_t segments);

  void step() {
    for (int64_t i = 0; i < step_lines_; ++i) {
      __builtin_prefetch(next_, 0, 2);
      next_ += kCacheLineBytes;
      if (--lines_left_ > 0) continue;
      next_ += gap_bytes_;
      lines_left_ = row_lines_;
      if (--rows_left_ == 0) step_lines_ = 0;
    }
  }

 private:
  const std::byte* next_ = nullptr;
  int64_t row_lines_ = 0;
  int64_t gap_bytes_ = 0;
  int64_t lines_left_ = 0;
  int64_t rows_left_ = 0;
  int64_t step_lines_ = 0;
};

// For each row and each c below `columns`, rounded to bf16:
//
//   output[row.to + c] = bias[c] + the sum over `segments`, and over k below `depth`, of
//       left[row.from + segment.from + k] * panel[segment.to + k / 2 * 2 * width + 2 * c + k % 2]
struct PairProduct {
  // The `to` of a row that only fills its strip. It is read, and its sums are dropped.
  static constexpr int64_t kFiller = -1;

  const BFloat16* left;
  const BFloat16* panel;
  const float* bias;
  BFloat16* output;
  // Whole strips, in each of which the rows are `row_pitch` apart.
  std::span<const Offsets> rows;
  int64_t row_pitch;
  std::span<const Offsets> segments;
  // Even, and at most kMostPairDepth.
  int64_t depth;
  // Of the panel and the bias: whole vectors.
  int64_t width;
  int64_t columns;
  // A deep product may come in parts, between which the sums wait in `partial`, as [row][width].
  // The bias must then be 0.
  float* partial = nullptr;
  bool is_first = true;
  bool is_last = true;
};

struct PairKernel {
  // The rows that one instruction takes, and those whose sums are in registers together.
  int64_t strip_rows;
  int64_t block_rows;
  int64_t panel_vectors;
  void (*multiply)(const PairProduct& product, Fetching& fetching);

  // For one row, one vector and one segment, in the multiply-adds of a vector of f32. A tile takes
  // as long whatever its depth.
  double segment_cycles(int64_t depth) const {
    return strip_rows > 1 ? 3 : static_cast<double>(depth) / 2;
  }
};

struct PairUnit {
  std::string name;
  PairKernel kernel;
  // Plain loops stand in for the instructions, so that any CPU can test the code around them.
  bool is_model;
  // The best that the CPU has, with the unit's own rounding to bf16.
  Primitives isa;
};

// Those of this CPU, best first, and then the models. The first call asks Linux to let the process
// use AMX.
std::span<const PairUnit> available_pair_units();

// The two parts of that list.
std::vector<PairUnit> hardware_pair_units();
std::vector<PairUnit> model_pair_units();

}  // namespace opjury::ops::cpu
