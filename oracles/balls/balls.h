#pragma once

// A tensor of balls. Copies and views share their elements.

#include <memory>
#include <stdexcept>
#include <vector>

#include "oracles/balls/ball.h"
#include "oracles/values.h"

namespace opjury::balls {

// A program whose steps do not fit together.
class BadProgram : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw BadProgram(otherwise);
}

// The elements along one axis.
struct Line {
  Ball* first;
  int64_t stride;
  int64_t size;

  Ball& operator[](int64_t index) const { return first[index * stride]; }
};

class Balls {
 public:
  struct Storage {
    std::vector<Ball> balls;
    // Arithmetic made them, as against inputs and constants that have only been moved.
    bool is_computed = true;
    // Of an input: which elements some step has used.
    std::vector<bool> is_read{};
  };

  Balls() = default;
  // Dense, and all zero.
  Balls(DType type, Dims sizes, bool is_computed = true);
  explicit Balls(const Values& values);

  int64_t size() const { return element_count(shape); }
  Ball* data() const { return storage->balls.data() + offset; }
  bool is_dense() const { return same_layout(shape, strides, row_major_strides(shape)); }

  // Row-major, which may take a copy.
  Balls dense() const;
  // The same, and nothing else shares its elements.
  Balls writable() &&;
  // Of a dense tensor. These two throw BadProgram where the result would not lie inside it.
  Balls view(Dims sizes, Dims steps, int64_t start) const;
  Balls broadcast_to(const Dims& sizes) const;

  // In the row-major order of the other axes.
  std::vector<Line> lines(int64_t axis) const;

  template <class Visit>
  void for_each(Visit&& visit) const {
    for_each_offset(shape, strides, [&, base = data()](int64_t at) { visit(base[at]); });
  }

  void mark_read() const;
  void mark_read(const Ball& ball) const {
    if (!storage->is_read.empty()) storage->is_read[&ball - storage->balls.data()] = true;
  }

  DType dtype = DType::f32;
  Dims shape;
  Dims strides;
  int64_t offset = 0;
  std::shared_ptr<Storage> storage;

 private:
  Balls copy() const;
};

// Applies `rule` to the elements at each place of `shape`, to which the operands broadcast.
template <class Rule, class... Operands>
Balls map(DType dtype, const Dims& shape, Rule rule, const Operands&... operands) {
  Balls result(dtype, shape);
  const int64_t count = result.size();
  if (count == 0) return result;
  const bool is_flat =
      ((operands.size() == 1 || (operands.shape == shape && operands.is_dense())) && ...);
  const auto lines_of = [&](const Balls& operand) {
    if (is_flat) return std::vector<Line>{{operand.data(), operand.size() > 1 ? 1 : 0, count}};
    return operand.broadcast_to(shape).lines(std::ssize(shape) - 1);
  };
  Ball* next = result.data();
  const auto map_line = [&](const auto... line) {
    for (int64_t i = 0, size = std::max({line.size...}); i < size; ++i) *next++ = rule(line[i]...);
  };
  [&](const auto&... lines) {
    for (size_t i = 0; i < std::max({lines.size()...}); ++i) map_line(lines[i]...);
  }(lines_of(operands)...);
  return result;
}

}  // namespace opjury::balls
