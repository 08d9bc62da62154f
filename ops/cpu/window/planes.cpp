#include "ops/cpu/window/planes.h"

#include <numeric>
#include <utility>

#include "ops/cpu/copy.h"

namespace opjury::ops::cpu {

CopiedAxis CopiedAxis::by_phase(const WindowAxis& window) {
  return {window, std::min(window.kernel, window.stride / std::gcd(window.stride, window.dilation)),
          window.stride};
}

CopiedAxis CopiedAxis::whole(const WindowAxis& window) {
  return {window, 1, window.kernel == 1 ? window.stride : std::gcd(window.stride, window.dilation)};
}

void CopiedAxis::cut(int64_t most, int64_t unit) {
  unit_ = unit;
  tiles_ = std::max<int64_t>(1, std::min(divide_up(window_.output, most), window_.output / unit));
}

Range CopiedAxis::tile(int64_t index) const {
  const Range units = share_of(window_.output / unit_, index, tiles_);
  return {units.begin * unit_, index == tiles_ - 1 ? window_.output : units.end * unit_};
}

PlaneLayout::PlaneLayout(const SlidingProblem& problem, const CopiedAxis& rows,
                         const CopiedAxis& columns, int64_t row_length)
    : dtype(problem.accumulator),
      x(problem.x),
      channels(problem.channels),
      depth(problem.regular_axis(kDepth)),
      height(rows),
      width(columns),
      row_pitch(row_length),
      width_pitch(odd_lines(height.length(height.longest_tile()) * row_pitch, dtype)),
      depth_pitch(width.copies() * width_pitch),
      channel_pitch(depth.kernel * depth_pitch),
      height_pitch(channels * channel_pitch) {
  if (width.halo() == 0) return;
  const int64_t margin = divide_up(width.window().pad_begin, width.step());
  lead = round_up(margin, kCacheLineBytes / size_of(dtype)) - margin;
}

int64_t PlaneTile::offset_in(const Image& image) const {
  return layer_ * image.strides[kDepth] + rows_.begin * image.strides[kHeight] +
         columns_.begin * image.strides[kWidth];
}

void PlaneTile::list_copies() {
  const WindowAxis& depth = layout_.depth;
  const CopiedAxis& height = layout_.height;
  const CopiedAxis& width = layout_.width;
  const PixelDims& strides = layout_.x.strides;
  const int64_t first_layer = layer_ * depth.stride - depth.pad_begin;
  const Range layers = steps_inside(first_layer, depth.dilation, depth.kernel, depth.input);
  copies_.clear();
  for (int64_t down = 0; down < height.copies(); ++down) {
    const Range rows = height.inside(rows_, down);
    for (int64_t across = 0; across < width.copies(); ++across) {
      const Range columns = width.inside(columns_, across);
      if (layers.size() == 0 || rows.size() == 0 || columns.size() == 0) continue;
      const std::array<Loop, 4> loops{
          {{layout_.channels, layout_.x.channel_stride, layout_.channel_pitch},
           {layers.size(), depth.dilation * strides[kDepth], layout_.depth_pitch},
           {rows.size(), height.step() * strides[kHeight], layout_.row_pitch},
           {columns.size(), width.step() * strides[kWidth], 1}}};
      Offsets start{first_layer * strides[kDepth] +
                        height.first_input(rows_, down) * strides[kHeight] +
                        width.first_input(columns_, across) * strides[kWidth],
                    down * layout_.height_pitch + across * layout_.width_pitch};
      start = loops[1].after(layers.begin, start);
      start = loops[2].after(rows.begin, start);
      start = loops[3].after(columns.begin, start);
      int64_t last = start.from;
      for (const Loop& loop : std::span(loops).subspan(1)) last += (loop.size - 1) * loop.from;
      if (copies_.empty()) input_span_ = {start.from, last};
      input_span_ = {std::min(input_span_.begin, start.from), std::max(input_span_.end, last + 1)};
      copies_.push_back({start, loops});
    }
  }
}

void PlaneTile::move_to(int64_t index) {
  if (index == index_) return;
  index_ = index;
  columns_ = layout_.width.tile(index % layout_.width.tiles());
  index /= layout_.width.tiles();
  rows_ = layout_.height.tile(index % layout_.height.tiles());
  layer_ = index / layout_.height.tiles();

  copies_.swap(earlier_copies_);
  list_copies();
  const auto fills_alike = [](const Copy& a, const Copy& b) {
    return a.start.to == b.start.to &&
           std::ranges::equal(a.loops, b.loops, {}, &Loop::size, &Loop::size);
  };
  if (!std::ranges::equal(copies_, earlier_copies_, fills_alike)) has_stale_padding_ = true;
}

Address PlaneTile::read(Address x) {
  const int64_t lead = layout_.lead;
  if (buffer_.start().bytes == nullptr) {
    buffer_ = Buffer(layout_.dtype, lead + layout_.height.copies() * layout_.height_pitch);
  }
  if (std::exchange(has_stale_padding_, false)) buffer_.clear();
  for (const Copy& copy : copies_) {
    copy_elements(isa_, x + copy.start.from, buffer_ + (lead + copy.start.to),
                  LoopNest(copy.loops));
  }
  return buffer_ + lead;
}

}  // namespace opjury::ops::cpu
