#pragma once

#include "ops/cuda/device/copy.h"
#include "ops/cuda/device/numbers.cuh"

namespace opjury::ops::cuda {
namespace {

// All of a thread's loads are under way before its first store waits for one.
template <class Unit, int kAxes>
OPJURY_INLINE void copy_words(const Piece<kAxes>& piece, int64_t first_step) {
  Vector<Unit, 1> words[kWordsPerThread];
  int64_t targets[kWordsPerThread];
#pragma unroll
  for (int i = 0; i < kWordsPerThread; ++i) {
    const int64_t step = first_step + i * kBlockThreads;
    if (step >= piece.walk.steps) break;
    const Offsets at = piece.walk.at(step).offsets;
    const int64_t source = at[1] + (piece.lookup != nullptr ? piece.lookup[at[2]] : 0);
    words[i] = load<1>(reinterpret_cast<const Unit*>(piece.from + source));
    targets[i] = at[0];
  }
#pragma unroll
  for (int i = 0; i < kWordsPerThread; ++i) {
    if (first_step + i * kBlockThreads >= piece.walk.steps) break;
    store(reinterpret_cast<Unit*>(piece.to + targets[i]), words[i]);
  }
}

template <int kAxes>
OPJURY_INLINE void copy_block(const Piece<kAxes>& piece) {
  const int64_t block = blockIdx.x - piece.first_block;
  const int64_t first_step = block * (kBlockThreads * kWordsPerThread) + threadIdx.x;
  switch (piece.word_bytes) {
    case 16: return copy_words<Word<16>>(piece, first_step);
    case 8: return copy_words<Word<8>>(piece, first_step);
    case 4: return copy_words<Word<4>>(piece, first_step);
    case 2: return copy_words<Word<2>>(piece, first_step);
    default: return copy_words<Word<1>>(piece, first_step);
  }
}

template <bool kFromTable>
__global__ void copy_pieces(const __grid_constant__ Pieces all) {
  const auto piece = [&](int i) -> const Piece<kPieceAxes>& {
    return kFromTable ? all.table[i] : all.pieces[i];
  };
  int low = 0;
  for (int high = all.count; high - low > 1;) {
    const int middle = (low + high) / 2;
    (piece(middle).first_block <= static_cast<int>(blockIdx.x) ? low : high) = middle;
  }
  copy_block(piece(low));
}

__global__ void copy_piece(const __grid_constant__ Piece<kMostAxes> piece) { copy_block(piece); }

// Each thread gathers one vector of the target, so that no write covers only a part of a sector.
template <class Unit>
__global__ void interleave(const __grid_constant__ Interleaving job) {
  constexpr int kCount = kLanes<Unit>;
  const int64_t first = thread_in_grid() * kCount;
  int64_t turn = first;
  int64_t within = job.run.take(turn);
  auto source = static_cast<int>(job.sources.take(turn));
  Vector<Unit, kCount> words{};
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (first + i < job.words)
      words[i] = reinterpret_cast<const Unit*>(job.from[source])[turn * job.run.value() + within];
    if (++within < job.run.value()) continue;
    within = 0;
    if (++source < job.sources.value()) continue;
    source = 0;
    ++turn;
  }
  Unit* to = reinterpret_cast<Unit*>(job.to) + first;
  if (first + kCount <= job.words) return store(to, words);
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (first + i < job.words) to[i] = words[i];
  }
}

// A column is an odd number of banks long, so a warp can read across the columns at once.
template <class Unit>
using TransposedTile = Unit[kTransposedTile][kTransposedTile + 4 / sizeof(Unit)];

template <class Unit>
__global__ void transpose(const __grid_constant__ Transposition job) {
  constexpr int kLinesAtOnce = kBlockThreads / kTransposedTile;
  TransposedTile<Unit>& tile = shared_memory<TransposedTile<Unit>>();
  int64_t matrix = blockIdx.x;
  const int64_t first_column = job.column_tiles.take(matrix) * kTransposedTile;
  const int64_t first_row = job.row_tiles.take(matrix) * kTransposedTile;
  const Offsets start = job.matrices.at(matrix).offsets;
  const int along = threadIdx.x % kTransposedTile;
  const int first_line = threadIdx.x / kTransposedTile;

  const Unit* from = reinterpret_cast<const Unit*>(job.from) + start[1] + first_row + along;
#pragma unroll
  for (int i = 0; i < kTransposedTile; i += kLinesAtOnce) {
    const int64_t column = first_column + first_line + i;
    if (first_row + along < job.rows && column < job.columns)
      tile[first_line + i][along] = from[column * job.column_stride];
  }
  __syncthreads();
  Unit* to = reinterpret_cast<Unit*>(job.to) + start[0] + first_column + along;
#pragma unroll
  for (int i = 0; i < kTransposedTile; i += kLinesAtOnce) {
    const int64_t row = first_row + first_line + i;
    if (row < job.rows && first_column + along < job.columns)
      to[row * job.row_stride] = tile[along][first_line + i];
  }
}

__global__ void look_up_indices(const __grid_constant__ IndexLookup job) {
  const int64_t i = thread_in_grid();
  if (i >= job.count) return;
  const int64_t index = job.are_wide ? static_cast<const int64_t*>(job.indices)[i * job.stride]
                                     : static_cast<const int32_t*>(job.indices)[i * job.stride];
  if (index < 0 || index >= job.limit) return note_fault(job.fault, i);
  job.lookup[i] = index * job.bytes_per_index;
}

}  // namespace

void launch(const Pieces& pieces, Stream stream) {
  launch(pieces.table != nullptr ? copy_pieces<true> : copy_pieces<false>,
         {pieces.blocks, kBlockThreads}, pieces, stream);
}

void launch(const Piece<kMostAxes>& piece, Stream stream) {
  launch(copy_piece, {piece.blocks(), kBlockThreads}, piece, stream);
}

void launch(const Interleaving& interleaving, Stream stream) {
  const int bytes = interleaving.word_bytes;
  launch(bytes == 8   ? interleave<Word<8>>
         : bytes == 4 ? interleave<Word<4>>
         : bytes == 2 ? interleave<Word<2>>
                      : interleave<Word<1>>,
         grid_of_threads(parts_of(interleaving.words * bytes, kVectorBytes)), interleaving, stream);
}

void launch(const Transposition& transposition, Stream stream) {
  const int64_t tiles = transposition.row_tiles.value() * transposition.column_tiles.value();
  launch(transposition.word_bytes == 4 ? transpose<Word<4>> : transpose<Word<2>>,
         {tiles * transposition.matrices.steps, kBlockThreads, sizeof(TransposedTile<Word<4>>)},
         transposition, stream);
}

void launch(const IndexLookup& lookup, Stream stream) {
  launch(look_up_indices, grid_of_threads(lookup.count), lookup, stream);
}

}  // namespace opjury::ops::cuda
