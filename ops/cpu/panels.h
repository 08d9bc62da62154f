#pragma once

// The vector operand of a Product, cut into panels of columns and packed.

#include "ops/cpu/copy.h"

namespace opjury::ops::cpu {

// Each panel holds `depth` rows of width() elements. The last may use fewer of them.
class Panels {
 public:
  Panels(const Arithmetic& arithmetic, int64_t columns, int64_t depth)
      : lanes_(arithmetic.lanes), columns_(columns), depth_(depth) {
    const int64_t vectors = divide_up(columns, lanes_);
    count_ = divide_up(vectors, arithmetic.panel_vectors);
    width_ = divide_up(vectors, count_) * lanes_;
  }

  int64_t count() const { return count_; }
  int64_t width() const { return width_; }
  int64_t panel_elements() const { return depth_ * width_; }
  int64_t elements() const { return count_ * panel_elements(); }
  int64_t columns(int64_t panel) const { return std::min(width_, columns_ - panel * width_); }
  int64_t vectors(int64_t panel) const { return divide_up(columns(panel), lanes_); }
  // Whether the last vector has lanes past the last column.
  bool is_ragged() const { return columns_ % lanes_ != 0; }

  // `others` are the loops over everything but the columns. Lanes past the last column are not
  // written; nothing that is kept depends on them.
  void pack(const Primitives& isa, Address from, int64_t column_stride, const LoopNest& others,
            Address to) const {
    const int64_t whole = columns_ / width_;
    const auto pack_panels = [&](int64_t first, int64_t count) {
      LoopNest loops = others;
      loops.append({{{count, width_ * column_stride, panel_elements()},
                     {columns(first), column_stride, 1}}});
      copy_elements(isa, from + first * width_ * column_stride, to + first * panel_elements(),
                    loops);
    };
    if (whole > 0) pack_panels(0, whole);
    if (whole < count_) pack_panels(whole, 1);
  }

 private:
  int64_t lanes_;
  int64_t columns_;
  int64_t depth_;
  int64_t count_;
  int64_t width_;
};

}  // namespace opjury::ops::cpu
