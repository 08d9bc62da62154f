#include "ops/cpu/pairs/operands.h"

namespace opjury::ops::cpu {
namespace {

// Cuts `total` into equal parts, and visits the whole ones together and then what is left.
template <class Visit>
void for_whole_and_rest(int64_t total, int64_t part, const Visit& visit) {
  const int64_t whole = total / part;
  if (whole > 0) visit(Range{0, whole}, part);
  if (total % part > 0) visit(Range{whole, whole + 1}, total % part);
}

}  // namespace

PairPanels::PairPanels(const PairKernel& kernel, int64_t columns, const DepthBlocks& blocks,
                       int64_t taps)
    : blocks_(blocks),
      taps_(taps),
      width_(even_block(columns, kernel.panel_vectors * kPairLanes, kPairLanes)),
      count_(divide_up(columns, width_)) {}

void PairPanels::pack(const Primitives& isa, Address from, int64_t depth_stride, int64_t columns,
                      int64_t column_stride, const LoopNest& others, Address to) const {
  const auto pack_blocks = [&](Range blocks, int64_t depth) {
    for_whole_and_rest(columns, width_, [&](Range panels, int64_t width) {
      for_whole_and_rest(depth, 2, [&](Range pairs, int64_t halves) {
        const std::array<Loop, 5> own = {
            {{panels.size(), width_ * column_stride, panel_elements()},
             {blocks.size(), blocks_.size() * depth_stride, block_elements()},
             {pairs.size(), 2 * depth_stride, 2 * width_},
             {width, column_stride, 2},
             {halves, depth_stride, 1}}};
        const Offsets start =
            own[2].after(pairs.begin, own[1].after(blocks.begin, own[0].after(panels.begin, {})));
        LoopNest loops = others;
        loops.append(own);
        copy_elements(isa, from + start.from, to + start.to, loops);
      });
    });
  };
  for_whole_and_rest(blocks_.depth(), blocks_.size(), [&](Range blocks, int64_t depth) {
    if (column_stride != 1) return pack_blocks(blocks, depth);
    // A row-major matrix is read a few whole rows at a time, which prefetchers can follow.
    for (int64_t i = blocks.begin; i < blocks.end; ++i) pack_blocks({i, i + 1}, depth);
  });
}

void Strips::fill_strip(int64_t next_row) {
  while ((rows_.size() & (strip_rows_ - 1)) != 0 && rows_.back().from + row_pitch_ != next_row) {
    rows_.push_back({rows_.back().from + row_pitch_, PairProduct::kFiller});
  }
}

Range Strips::add(LoopNest loops, Offsets start) {
  const int64_t first = std::ssize(rows_);
  loops.merge();
  const bool has_runs = !loops.empty() && loops.end()[-1].from == row_pitch_;
  const Loop run = has_runs ? loops.take_innermost() : Loop{1, 0, 0};
  for_each_step(loops, start, [&](Offsets at) {
    fill_strip(at.from);
    rows_.resize(rows_.size() + run.size);
    Offsets* next = &rows_.back() + 1 - run.size;
    for_each_step(run, at, [&](Offsets row) { *next++ = row; });
  });
  fill_strip(-1);
  return {first, std::ssize(rows_)};
}

}  // namespace opjury::ops::cpu
