#include "ops/cpu/copy.h"

namespace opjury::ops::cpu {
namespace {

bool is_contiguous(const Loop& loop) { return loop.from == 1 && loop.to == 1; }

// Strides are in bytes here.
template <int64_t kBytes>
void move_each(const std::byte* from, std::byte* to, Loop outer, Loop inner) {
  // Short runs of the inner loop keep the lines that it crosses in the cache for the outer one.
  const int64_t run = outer.size == 1 ? inner.size : 128;
  for (int64_t first = 0; first < inner.size; first += run) {
    const int64_t count = std::min(run, inner.size - first);
    for (int64_t i = 0; i < outer.size; ++i) {
      const std::byte* source = from + i * outer.from + first * inner.from;
      std::byte* target = to + i * outer.to + first * inner.to;
#pragma GCC unroll 4
      for (int64_t j = 0; j < count; ++j) {
        std::memcpy(target + j * inner.to, source + j * inner.from, kBytes);
      }
    }
  }
}

// Each run takes two moves of kBytes, which may overlap. Strides are in bytes here too.
template <int64_t kBytes>
void move_short_runs(const std::byte* from, std::byte* to, Loop runs, int64_t bytes) {
  for (int64_t i = 0; i < runs.size; ++i, from += runs.from, to += runs.to) {
    std::memcpy(to, from, kBytes);
    std::memcpy(to + bytes - kBytes, from + bytes - kBytes, kBytes);
  }
}

// Copies with a vector primitive, if one fits.
bool move_by_vectors(const Primitives& isa, Address from, Address to, Loop planes, Loop outer,
                     Loop inner) {
  if (inner.to != 1) return false;
  const int64_t size = size_of(from.dtype);
  const bool transposes = outer.from == 1 && outer.size > 1 && inner.from != 1;
  if (transposes && inner.size <= 4 && inner.size == outer.to && outer.size >= 32 && size <= 8) {
    std::array<const void*, 4> sources{};
    for (int64_t i = 0; i < inner.size; ++i) sources[i] = (from + i * inner.from).bytes;
    isa.interleave(std::span(sources).first(inner.size), to.bytes, planes, outer.size, size);
    return true;
  }
  if (size < 2 || size > 8) return false;
  const Moves& of_size = isa.moves[std::countr_zero(static_cast<uint64_t>(size)) - 1];
  // memcpy's start-up pays off only on long rows.
  const bool is_short =
      inner.from == 1 && inner.size >= of_size.lanes && inner.size <= 32 * of_size.lanes;
  if (is_short || (inner.from == 2 && inner.size > of_size.lanes)) {
    for_each_step(planes, {}, [&](Offsets at) {
      of_size.copy_rows((from + at.from).bytes, (to + at.to).bytes, outer, inner);
    });
    return true;
  }
  if (!transposes || of_size.transpose == nullptr || std::min(outer.size, inner.size) * size < 16) {
    return false;
  }
  of_size.transpose(from.bytes, to.bytes, planes, outer, inner);
  return true;
}

void move_plane(Address from, Address to, Loop outer, Loop inner) {
  const int64_t size = size_of(from.dtype);
  const bool has_runs = is_contiguous(inner);
  const int64_t run_bytes = inner.size * size;
  outer = {outer.size, outer.from * size, outer.to * size};
  inner = {inner.size, inner.from * size, inner.to * size};
  if (has_runs && run_bytes < 64) {
    static constexpr std::array kByLength = {move_short_runs<1>,  move_short_runs<2>,
                                             move_short_runs<4>,  move_short_runs<8>,
                                             move_short_runs<16>, move_short_runs<32>};
    if (run_bytes == 0) return;
    return kByLength[std::bit_width(static_cast<uint64_t>(run_bytes)) - 1](from.bytes, to.bytes,
                                                                           outer, run_bytes);
  }
  if (has_runs) {
    for (int64_t i = 0; i < outer.size; ++i) {
      std::memcpy(to.bytes + i * outer.to, from.bytes + i * outer.from, run_bytes);
    }
    return;
  }
  if (inner.size < std::min<int64_t>(outer.size, 8)) std::swap(inner, outer);
  static constexpr std::array kBySize = {move_each<1>, move_each<2>, move_each<4>, move_each<8>,
                                         move_each<16>};
  kBySize[std::countr_zero(static_cast<uint64_t>(size))](from.bytes, to.bytes, outer, inner);
}

void convert_plane(const Primitives& isa, Address from, Address to, Loop outer, Loop inner) {
  const MapRows convert = isa.convert[from.dtype][to.dtype];
  if (is_contiguous(inner) && (inner.size >= 16 || outer.size == 1)) {
    return convert(from.bytes, to.bytes, outer, inner.size);
  }
  // Gather, convert, scatter. The buffers follow the narrower side, so that a transposition
  // happens in the wider type, which has a vector kernel for it.
  if (size_of(from.dtype) < size_of(to.dtype) && outer.from == 1) std::swap(inner, outer);
  constexpr int64_t kElements = 1024;
  alignas(kCacheLineBytes) std::array<std::byte, kElements * sizeof(double)> gathered;
  alignas(kCacheLineBytes) std::array<std::byte, kElements * sizeof(double)> converted;
  const int64_t width = std::min(inner.size, kElements / std::min<int64_t>(outer.size, 16));
  const int64_t height = kElements / width;
  for (int64_t i = 0; i < outer.size; i += height) {
    for (int64_t j = 0; j < inner.size; j += width) {
      const int64_t rows = std::min(height, outer.size - i);
      const int64_t columns = std::min(width, inner.size - j);
      copy_elements(isa, from + (i * outer.from + j * inner.from), {gathered.data(), from.dtype},
                    {{rows, outer.from, columns}, {columns, inner.from, 1}});
      convert(gathered.data(), converted.data(), {1, 0, 0}, rows * columns);
      copy_elements(isa, {converted.data(), to.dtype}, to + (i * outer.to + j * inner.to),
                    {{rows, columns, outer.to}, {columns, 1, inner.to}});
    }
  }
}

// Whether the loops around a pair of 16-bit elements can move it as one element of 32 bits.
bool moves_whole_pairs(Address from, Address to, Loop inner, const LoopNest& others) {
  const auto is_aligned = [](Address at) { return reinterpret_cast<uintptr_t>(at.bytes) % 4 == 0; };
  return from.dtype == to.dtype && size_of(from.dtype) == 2 && inner.size == 2 &&
         is_contiguous(inner) && is_aligned(from) && is_aligned(to) &&
         std::ranges::all_of(others,
                             [](const Loop& loop) { return (loop.from | loop.to) % 2 == 0; });
}

}  // namespace

void copy_elements(const Primitives& isa, Address from, Address to, LoopNest loops) {
  // The innermost loop writes in order. Where it does not read in order, its partner does.
  const Loop inner = loops.order_by(&Loop::to).take_innermost();
  if (moves_whole_pairs(from, to, inner, loops)) {
    for (Loop& loop : loops) loop = {loop.size, loop.from / 2, loop.to / 2};
    return copy_elements(isa, {from.bytes, DType::f32}, {to.bytes, DType::f32}, loops);
  }
  Loop* reads_in_order = inner.from == 1 ? loops.end() : std::ranges::find(loops, 1, &Loop::from);
  const Loop outer =
      reads_in_order == loops.end() ? loops.take_innermost() : loops.take(reads_in_order);
  const Loop planes = loops.take_innermost();
  for_each_step(loops, {}, [&](Offsets start) {
    const bool converts = from.dtype != to.dtype;
    if (!converts && move_by_vectors(isa, from + start.from, to + start.to, planes, outer, inner)) {
      return;
    }
    for_each_step(planes, start, [&](Offsets at) {
      if (converts) return convert_plane(isa, from + at.from, to + at.to, outer, inner);
      move_plane(from + at.from, to + at.to, outer, inner);
    });
  });
}

bool RowBuffer::is_in_place(Address block, const LoopNest& loops) const {
  return block.dtype == dtype_ && loops.is_dense(side_);
}

Address RowBuffer::place(Address block, const LoopNest& loops) {
  if (is_in_place(block, loops)) return block;
  if (buffer_.start().bytes == nullptr) buffer_ = Buffer(dtype_, capacity_);
  return buffer_.start();
}

Address RowBuffer::read(Address block, const LoopNest& loops) {
  const Address row = place(block, loops);
  if (row.bytes == block.bytes) return row;
  LoopNest gather = loops;
  for (Loop& loop : gather) loop.from = loop.*side_;
  copy_elements(isa_, block, row, gather.make_dense(&Loop::to));
  return row;
}

void RowBuffer::write_back(Address block, const LoopNest& loops) const {
  if (is_in_place(block, loops)) return;
  LoopNest scatter = loops;
  for (Loop& loop : scatter) loop.to = loop.*side_;
  copy_elements(isa_, buffer_.start(), block, scatter.make_dense(&Loop::from));
}

}  // namespace opjury::ops::cpu
