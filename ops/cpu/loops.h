#pragma once

// Loop nests that step through two tensors at once.

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "ops/layout.h"

namespace opjury::ops::cpu {

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

// A size for blocks of at most about `most`, such that the last is not much smaller.
constexpr int64_t even_block(int64_t total, int64_t most, int64_t multiple) {
  return round_up(divide_up(total, divide_up(total, most)), multiple);
}

struct Range {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
};

// One of `parts` ranges that cover [0, total) and differ in size by at most 1.
inline Range share_of(int64_t total, int64_t part, int64_t parts) {
  const auto start = [&](int64_t i) { return total / parts * i + std::min(i, total % parts); };
  return {start(part), start(part + 1)};
}

// Positions, in elements, in a source and a destination, or in two operands.
struct Offsets {
  int64_t from;
  int64_t to;

  bool operator==(const Offsets&) const = default;
};

// A trip count, and the stride in each tensor.
struct Loop {
  int64_t size;
  int64_t from;
  int64_t to;

  Offsets after(int64_t steps, Offsets start) const {
    return {start.from + steps * from, start.to + steps * to};
  }
  bool operator==(const Loop&) const = default;
};

// Loops, outermost first. Those of size 1 are left out, so a nest of fewer than 2^63 steps always
// fits, and none is ever on the heap.
class LoopNest {
 public:
  LoopNest() {}  // NOLINT(modernize-use-equals-default): `= default` would zero all the loops
  explicit LoopNest(std::span<const Loop> loops) { append(loops); }
  LoopNest(std::initializer_list<Loop> loops) { append(loops); }
  LoopNest(const Dims& shape, const Dims& from_strides, const Dims& to_strides);
  LoopNest(const LoopNest& other) { append(other); }
  LoopNest& operator=(const LoopNest& other);

  const Loop* begin() const { return loops_.data(); }
  const Loop* end() const { return begin() + size_; }
  Loop* begin() { return loops_.data(); }
  Loop* end() { return begin() + size_; }
  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t steps() const;

  void push(const Loop& loop) {
    if (loop.size != 1) loops_[size_++] = loop;
  }
  void append(std::span<const Loop> loops) {
    for (const Loop& loop : loops) push(loop);
  }
  Loop take(Loop* position);
  // An empty nest gives a contiguous loop of one step.
  Loop take_innermost() { return empty() ? Loop{1, 1, 1} : loops_[--size_]; }

  // Joins neighbours that step as one loop. The order of the steps stays the same.
  LoopNest& merge();
  // Sorts so that one tensor is walked in the order of its memory, and merges.
  LoopNest& order_by(int64_t Loop::*stride);
  // Replaces one tensor's strides with those of a gapless buffer in the nest's order.
  LoopNest& make_dense(int64_t Loop::*stride);
  bool is_dense(int64_t Loop::*stride) const;

 private:
  std::array<Loop, 64> loops_;
  int64_t size_ = 0;
};

// Calls `visit(offsets)` for each step, in order.
template <class Visit>
void for_each_step(Loop loop, Offsets at, const Visit& visit) {
  for (int64_t i = 0; i < loop.size; ++i) visit(loop.after(i, at));
}

template <class Visit>
void for_each_step(std::span<const Loop> loops, Offsets at, const Visit& visit) {
  if (loops.empty()) return visit(at);
  if (loops.size() == 1) return for_each_step(loops.front(), at, visit);
  for (int64_t i = 0; i < loops.front().size; ++i) {
    for_each_step(loops.subspan(1), loops.front().after(i, at), visit);
  }
}

// Writes out the steps of a nest, and gives the end of the list.
Offsets* write_steps(const LoopNest& loops, Offsets start, Offsets* list);

// The steps of a nest written out, for a micro-kernel to walk. Each list replaces the last.
class StepList {
 public:
  std::span<const Offsets> list(const LoopNest& loops, Offsets start);

 private:
  std::vector<Offsets> steps_;
};

// Consecutive steps of a nest that are themselves a nest.
struct Block {
  Offsets start;
  int64_t first_step;
  LoopNest loops;
};

// A nest that is not empty, cut into blocks of at most `most_steps`.
class Blocks {
 public:
  Blocks(const LoopNest& loops, int64_t most_steps);

  int64_t size() const { return outer_.steps() * cuts_; }
  int64_t largest() const { return cut_size_ * inner_.steps(); }
  Block operator[](int64_t index) const;

 private:
  LoopNest outer_;
  Loop cut_{1, 0, 0};
  LoopNest inner_;
  int64_t cut_size_ = 1;
  int64_t cuts_ = 1;
};

}  // namespace opjury::ops::cpu
