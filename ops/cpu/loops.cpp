#include "ops/cpu/loops.h"

#include <cstdlib>

namespace opjury::ops::cpu {

LoopNest::LoopNest(const Dims& shape, const Dims& from_strides, const Dims& to_strides) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    push({shape[axis], from_strides[axis], to_strides[axis]});
  }
}

LoopNest& LoopNest::operator=(const LoopNest& other) {
  if (this != &other) size_ = std::copy(other.begin(), other.end(), begin()) - begin();
  return *this;
}

int64_t LoopNest::steps() const {
  int64_t steps = 1;
  for (const Loop& loop : *this) steps *= loop.size;
  return steps;
}

Loop LoopNest::take(Loop* position) {
  const Loop taken = *position;
  std::copy(position + 1, end(), position);
  --size_;
  return taken;
}

LoopNest& LoopNest::merge() {
  Loop* kept = begin();
  for (const Loop& loop : *this) {
    if (kept != begin() && kept[-1].from == loop.from * loop.size &&
        kept[-1].to == loop.to * loop.size) {
      kept[-1] = {kept[-1].size * loop.size, loop.from, loop.to};
    } else {
      *kept++ = loop;
    }
  }
  size_ = kept - begin();
  return *this;
}

LoopNest& LoopNest::order_by(int64_t Loop::*stride) {
  // A stride of 0 wraps round to the largest, so that repetition is outermost.
  const auto rank = [&](const Loop& loop) { return uint64_t(std::abs(loop.*stride)) - 1; };
  // An insertion sort: stable, and quick on a few loops that are mostly in order.
  for (int64_t next = 1; next < size_; ++next) {
    for (int64_t i = next; i > 0 && rank(loops_[i - 1]) < rank(loops_[i]); --i) {
      std::swap(loops_[i - 1], loops_[i]);
    }
  }
  return merge();
}

LoopNest& LoopNest::make_dense(int64_t Loop::*stride) {
  int64_t steps = 1;
  for (int64_t i = size_ - 1; i >= 0; --i) {
    loops_[i].*stride = steps;
    steps *= loops_[i].size;
  }
  return *this;
}

bool LoopNest::is_dense(int64_t Loop::*stride) const {
  int64_t steps = 1;
  for (int64_t i = size_ - 1; i >= 0; --i) {
    if (loops_[i].*stride != steps) return false;
    steps *= loops_[i].size;
  }
  return true;
}

Offsets* write_steps(const LoopNest& loops, Offsets start, Offsets* list) {
  if (loops.steps() == 0) return list;
  // Each loop, from the innermost out, repeats the list so far.
  const Loop* loop = loops.end();
  Offsets* end = list;
  for_each_step(loops.empty() ? Loop{1, 0, 0} : *--loop, start, [&](Offsets at) { *end++ = at; });
  while (loop != loops.begin()) {
    const Loop repeat = *--loop;
    const std::span<const Offsets> listed(list, end);
    for (int64_t i = 1; i < repeat.size; ++i) {
      for (const Offsets& step : listed) *end++ = repeat.after(i, step);
    }
  }
  return end;
}

std::span<const Offsets> StepList::list(const LoopNest& loops, Offsets start) {
  if (std::ssize(steps_) < loops.steps()) steps_.resize(loops.steps());
  return {steps_.data(), write_steps(loops, start, steps_.data())};
}

Blocks::Blocks(const LoopNest& loops, int64_t most_steps) {
  const Loop* whole = loops.end();
  int64_t room = most_steps;
  while (whole != loops.begin() && whole[-1].size <= room) room /= (--whole)->size;
  inner_.append({whole, loops.end()});
  outer_.append({loops.begin(), whole});
  cut_ = outer_.take_innermost();
  cut_size_ = std::min(room, cut_.size);
  cuts_ = divide_up(cut_.size, cut_size_);
}

Block Blocks::operator[](int64_t index) const {
  const int64_t first = index % cuts_ * cut_size_;
  int64_t rest = index / cuts_;
  Block block{{first * cut_.from, first * cut_.to},
              (rest * cut_.size + first) * inner_.steps(),
              {{std::min(cut_size_, cut_.size - first), cut_.from, cut_.to}}};
  block.loops.append(inner_);
  for (const Loop* loop = outer_.end(); loop != outer_.begin(); rest /= loop->size) {
    --loop;
    block.start.from += rest % loop->size * loop->from;
    block.start.to += rest % loop->size * loop->to;
  }
  return block;
}

}  // namespace opjury::ops::cpu
