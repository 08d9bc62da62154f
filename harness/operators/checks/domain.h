#pragma once

// The values that a declared tensor may hold.

#include "harness/operators/checks/definition.h"

namespace opjury::harness {

class Domain {
 public:
  // `tensor` outlives it. `sizes` give its limits their values.
  Domain(const DeclaredTensor& tensor, DType dtype, const Attributes& sizes, bool takes_special);

  // Whether this many elements can be drawn.
  bool has_room_for(int64_t count) const;
  // Makes what a fill gave into such values. What it gives is part of fill version 2.
  void adapt(uint64_t seed, size_t input, Values& values) const;
  bool holds(const Values& values) const;

 private:
  bool is_in_range(double value) const;
  void adapt_reals(uint64_t seed, size_t input, Values& values) const;
  void draw_distinct(uint64_t seed, size_t input, Values& values) const;
  void draw_offsets(uint64_t seed, size_t input, Values& values) const;
  void mix_in_extras(uint64_t seed, size_t input, Values& values) const;

  const DeclaredTensor& tensor_;
  DType dtype_;
  bool takes_special_;
  // For an integer dtype, `high_` is included.
  double low_ = -HUGE_VAL;
  double high_ = HUGE_VAL;
};

}  // namespace opjury::harness
