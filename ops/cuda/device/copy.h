#pragma once

// The kernels that move data. They know the size of a word, and no dtype.

#include <cstddef>

#include "ops/cuda/device/walk.h"
#include "ops/cuda/runtime.h"

namespace opjury::ops::cuda {

inline constexpr int kWordsPerThread = 4;

// One strided copy. Its walk counts bytes, in the target and the source, and then entries of
// `lookup`.
template <int kAxes>
struct Piece {
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  // If there is one, its entry is added to each offset in the source.
  const int64_t* lookup = nullptr;
  int word_bytes = 1;
  int first_block = 0;
  WalkOf<kAxes> walk;

  constexpr int64_t blocks() const { return parts_of(walk.steps, kBlockThreads * kWordsPerThread); }
};

// Many copies in one launch. As many as fit travel in the launch's 4 KB of arguments.
inline constexpr int kPieceAxes = 4;
inline constexpr int kInlinePieces = 16;
struct Pieces {
  int count = 0;
  int64_t blocks = 0;
  // In device memory, for more than kInlinePieces.
  const Piece<kPieceAxes>* table = nullptr;
  Piece<kPieceAxes> pieces[kInlinePieces];
};
void launch(const Pieces& pieces, Stream stream);
void launch(const Piece<kMostAxes>& piece, Stream stream);

// Dense sources that take turns, a short run each, to fill a dense and aligned target.
inline constexpr int kMostInterleaved = 32;
struct Interleaving {
  std::byte* to = nullptr;
  int word_bytes = 1;
  int64_t words = 0;
  Divisor run;  // in words
  Divisor sources;
  const std::byte* from[kMostInterleaved]{};
};
void launch(const Interleaving& interleaving, Stream stream);

// Matrices whose rows are contiguous in the target, and whose columns are in the source.
inline constexpr int kTransposedTile = 64;
struct Transposition {
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  int word_bytes = 4;  // or 2; the rest counts words
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_stride = 0;     // in the target
  int64_t column_stride = 0;  // in the source
  Divisor row_tiles;
  Divisor column_tiles;
  Walk matrices;
};
void launch(const Transposition& transposition, Stream stream);

// Turns indices into a Piece's lookup table, and notes the first that is out of range.
struct IndexLookup {
  const void* indices = nullptr;
  bool are_wide = true;
  int64_t count = 0;
  int64_t stride = 0;
  int64_t limit = 0;
  int64_t bytes_per_index = 0;
  int64_t* lookup = nullptr;
  uint64_t* fault = nullptr;
};
void launch(const IndexLookup& lookup, Stream stream);

}  // namespace opjury::ops::cuda
