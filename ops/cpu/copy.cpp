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
      for (int64_t j = 0; j < count; ++j)
        std::memcpy(target + j * inner.to, source + j * inner.from, kBytes);
    }
  }
}

void move_plane(const Primitives& isa, Address from, Address to, Loop outer, Loop inner) {
  const int64_t size = size_of(from.dtype);
  if (inner.to == 1 && outer.from == 1 && outer.size > 1 && (size == 4 || size == 8)) {
    const Arithmetic& of_size = size == 4 ? isa.f32 : isa.f64;
    return of_size.transpose(from.bytes, inner.from, to.bytes, outer.to, inner.size, outer.size);
  }
  const bool has_runs = is_contiguous(inner) && (inner.size > 4 || outer.size == 1);
  outer = {outer.size, outer.from * size, outer.to * size};
  inner = {inner.size, inner.from * size, inner.to * size};
  if (has_runs) {
    for (int64_t i = 0; i < outer.size; ++i) {
      std::memcpy(to.bytes + i * outer.to, from.bytes + i * outer.from, inner.size * size);
    }
    return;
  }
  if (inner.size < std::min<int64_t>(outer.size, 8)) std::swap(inner, outer);
  static constexpr std::array kBySize = {move_each<1>, move_each<2>, move_each<4>, move_each<8>,
                                         move_each<16>};
  kBySize[std::countr_zero(static_cast<uint64_t>(size))](from.bytes, to.bytes, outer, inner);
}

void convert_plane(const Primitives& isa, Address from, Address to, Loop outer, Loop inner) {
  const MapRow convert = isa.convert[from.dtype][to.dtype];
  if (is_contiguous(inner) && (inner.size >= 16 || outer.size == 1)) {
    for (int64_t i = 0; i < outer.size; ++i) {
      convert((from + i * outer.from).bytes, (to + i * outer.to).bytes, inner.size);
    }
    return;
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
      convert(gathered.data(), converted.data(), rows * columns);
      copy_elements(isa, {converted.data(), to.dtype}, to + (i * outer.to + j * inner.to),
                    {{rows, columns, outer.to}, {columns, 1, inner.to}});
    }
  }
}

}  // namespace

void copy_elements(const Primitives& isa, Address from, Address to, LoopNest loops) {
  // The innermost loop writes in order. Where it does not read in order, its partner does.
  const Loop inner = loops.order_by(&Loop::to).take_innermost();
  Loop* reads_in_order = inner.from == 1 ? loops.end() : std::ranges::find(loops, 1, &Loop::from);
  const Loop outer =
      reads_in_order == loops.end() ? loops.take_innermost() : loops.take(reads_in_order);
  const auto copy_plane = from.dtype == to.dtype ? move_plane : convert_plane;
  for_each_step(loops, {},
                [&](Offsets at) { copy_plane(isa, from + at.from, to + at.to, outer, inner); });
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
