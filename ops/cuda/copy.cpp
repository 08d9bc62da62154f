#include "ops/cuda/copy.h"

#include "ops/cuda/device/copy.h"

namespace opjury::ops::cuda {
namespace {

// A transfer whose loops count bytes and move words.
struct WordTransfer : Transfer {
  int word_bytes = 1;
};

WordTransfer in_words(const Transfer& transfer, int64_t element_bytes, int widest) {
  Loops loops = simplified(transfer.loops);
  for (Loop& loop : loops) {
    for (int i = 0; i < 2; ++i) loop.strides[i] *= element_bytes;
  }
  Loop run{element_bytes};
  if (loops[0].strides == Offsets{element_bytes, element_bytes, 0}) {
    run.size *= loops[0].size;
    loops.erase(loops.begin());
  }
  // The widest word is the lowest bit of any address, length or stride.
  uint64_t bits = widest | run.size | transfer.lookup_unit |
                  reinterpret_cast<uintptr_t>(transfer.to) |
                  reinterpret_cast<uintptr_t>(transfer.from);
  for (const Loop& loop : loops) bits |= loop.strides[0] | loop.strides[1];
  const auto word = static_cast<int>(bits & -bits);
  loops.push_back({run.size / word, {word, word, 0}});
  return {{transfer.to, transfer.from, simplified(loops), transfer.lookup}, word};
}

template <int kAxes>
Piece<kAxes> piece_of(const WordTransfer& transfer, int64_t first_block = 0) {
  return {transfer.from,
          transfer.to,
          transfer.lookup,
          transfer.word_bytes,
          static_cast<int>(first_block),
          walk_of<kAxes>(transfer.loops)};
}

// Sources that each fill less than a sector at a time, as in a stack on the last axis.
bool try_interleaving(std::span<const Transfer> transfers, int64_t element_bytes, Stream stream) {
  constexpr int64_t kSectorBytes = 32;
  const int64_t count = std::ssize(transfers);
  if (count < 2 || count > kMostInterleaved || !are_aligned({transfers[0].to})) return false;
  const Loops loops = simplified(transfers[0].loops);
  const int64_t run = loops.size() == 1 ? 1 : loops[0].size;
  if (loops.size() > 2 || run * element_bytes >= kSectorBytes ||
      loops.back().strides != Offsets{run * count, run, 0} ||
      (run > 1 && loops[0].strides != Offsets{1, 1, 0})) {
    return false;
  }
  Interleaving job{
      .to = transfers[0].to, .word_bytes = kVectorBytes / 2, .sources = Divisor(count)};
  for (int64_t i = 0; i < count; ++i) {
    const Transfer& transfer = transfers[i];
    if (transfer.to != job.to + i * run * element_bytes || simplified(transfer.loops) != loops)
      return false;
    job.from[i] = transfer.from;
    job.word_bytes = in_words(transfer, element_bytes, job.word_bytes).word_bytes;
  }
  job.run = Divisor(run * element_bytes / job.word_bytes);
  job.words = job.run.value() * count * loops.back().size;
  launch(job, stream);
  return true;
}

bool try_transposing(const Transfer& transfer, Loops loops, int64_t element_bytes,
                     const Queue& queue) {
  const int64_t shortest = queue.split_finely ? 2 : kTransposedTile / 4;
  const Loop columns = loops[0];
  const auto found = std::find_if(loops.begin() + 1, loops.end(),
                                  [](const Loop& loop) { return loop.strides[1] == 1; });
  if ((element_bytes != 2 && element_bytes != 4) || found == loops.end() ||
      columns.strides[0] != 1 || std::min(columns.size, found->size) < shortest) {
    return false;
  }
  const Loop rows = *found;
  loops.erase(found);
  loops.erase(loops.begin());
  launch(Transposition{.from = transfer.from,
                       .to = transfer.to,
                       .word_bytes = static_cast<int>(element_bytes),
                       .rows = rows.size,
                       .columns = columns.size,
                       .row_stride = rows.strides[0],
                       .column_stride = columns.strides[1],
                       .row_tiles = Divisor(parts_of(rows.size, kTransposedTile)),
                       .column_tiles = Divisor(parts_of(columns.size, kTransposedTile)),
                       .matrices = walk_of(simplified(loops))},
         queue.stream);
  return true;
}

}  // namespace

void copy(std::span<const Transfer> transfers, int64_t element_bytes, const Queue& queue) {
  if (try_interleaving(transfers, element_bytes, queue.stream)) return;
  Pieces job;
  std::vector<Piece<kPieceAxes>> pieces;
  for (const Transfer& transfer : transfers) {
    if (std::ranges::count(transfer.loops, 0, &Loop::size) > 0) continue;
    const WordTransfer words = in_words(transfer, element_bytes, kVectorBytes);
    if (words.loops.size() > kPieceAxes) {
      launch(piece_of<kMostAxes>(words), queue.stream);
    } else {
      job.blocks += pieces.emplace_back(piece_of<kPieceAxes>(words, job.blocks)).blocks();
    }
  }
  if (pieces.empty()) return;
  job.count = static_cast<int>(pieces.size());
  const Memory table = job.count > kInlinePieces ? queue.upload(pieces) : nullptr;
  job.table = static_cast<const Piece<kPieceAxes>*>(table.get());
  if (table == nullptr) std::ranges::copy(pieces, job.pieces);
  launch(job, queue.stream);
}

void copy(const Transfer& transfer, int64_t element_bytes, const Queue& queue) {
  if (transfer.lookup == nullptr) {
    const Loops loops = simplified(transfer.loops);
    if (loops.size() == 1 && loops[0].strides == Offsets{1, 1, 0})
      return copy_bytes(transfer.to, transfer.from, loops[0].size * element_bytes, queue.stream);
    if (try_transposing(transfer, loops, element_bytes, queue)) return;
  }
  copy({&transfer, 1}, element_bytes, queue);
}

Tensor scratch_copy(const Tensor& tensor, const Queue& queue, const Dims& strides) {
  Tensor dense = Tensor::empty(tensor.device(), tensor.dtype(), tensor.shape(), strides,
                               [&](DType, size_t bytes) { return queue.scratch(bytes); });
  copy({dense.bytes(), tensor.bytes(),
        loops_over(tensor.shape(), dense.strides(), tensor.strides())},
       size_of(tensor.dtype()), queue);
  return dense;
}

}  // namespace opjury::ops::cuda
