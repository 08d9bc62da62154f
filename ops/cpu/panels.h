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
  // How far a panel's last vector moves back, so that it ends with the columns.
  int64_t overlap(int64_t panel) const {
    return columns(panel) < lanes_ ? 0 : vectors(panel) * lanes_ - columns(panel);
  }
  // Whether the last panel is too narrow for that, and has lanes past the last column.
  bool is_ragged() const { return columns(count_ - 1) < lanes_; }

  // `others` are the loops over everything but the columns. Lanes past the last column are not
  // written; nothing that is kept depends on them. The packed columns are `spacing` apart.
  void pack(const Primitives& isa, Address from, int64_t column_stride, const LoopNest& others,
            Address to, int64_t spacing = 1) const {
    const auto copy = [&](int64_t panels, Range taken, int64_t place) {
      if (panels == 0 || taken.size() == 0) return;
      LoopNest loops = others;
      loops.append({{{panels, width_ * column_stride, panel_elements()},
                     {taken.size(), column_stride, spacing}}});
      copy_elements(isa, from + taken.begin * column_stride, to + place, loops);
    };
    const int64_t whole = columns_ / width_;
    copy(whole, {0, width_}, 0);
    if (whole == count_) return;
    const int64_t first = whole * width_;
    const int64_t unmoved = overlap(whole) == 0 ? columns(whole) : (vectors(whole) - 1) * lanes_;
    copy(1, {first, first + unmoved}, whole * panel_elements());
    if (overlap(whole) == 0) return;
    copy(1, {columns_ - lanes_, columns_}, whole * panel_elements() + unmoved * spacing);
  }

 private:
  int64_t lanes_;
  int64_t columns_;
  int64_t depth_;
  int64_t count_;
  int64_t width_;
};

}  // namespace opjury::ops::cpu
