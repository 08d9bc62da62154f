#include "oracles/balls/balls.h"

#include <utility>

#include "oracles/balls/rounding.h"

namespace opjury::balls {

Balls::Balls(DType type, Dims sizes, bool is_computed)
    : dtype(type),
      shape(std::move(sizes)),
      strides(row_major_strides(shape)),
      storage(std::make_shared<Storage>(Storage{std::vector<Ball>(size()), is_computed})) {}

Balls::Balls(const Values& values) : Balls(values.dtype, values.shape, false) {
  require(!is_complex(dtype), "complex numbers have no rules");
  const Rounding integers{dtype};
  for (size_t i = 0; i < values.reals.size(); ++i) data()[i] = {values.reals[i]};
  for (size_t i = 0; i < values.integers.size(); ++i)
    data()[i] = integers.wrapped(values.integers[i]);
}

Balls Balls::copy() const {
  mark_read();
  Balls result(dtype, shape, storage->is_computed);
  for_each([next = result.data()](Ball ball) mutable { *next++ = ball; });
  return result;
}

Balls Balls::dense() const { return is_dense() ? *this : copy(); }

Balls Balls::writable() && {
  return storage.use_count() == 1 && is_dense() ? std::move(*this) : copy();
}

Balls Balls::view(Dims sizes, Dims steps, int64_t start) const {
  require(sizes.size() == steps.size() && start >= 0 &&
              std::ranges::none_of(steps, [](int64_t step) { return step < 0; }),
          "a view has a stride for each axis, and none is negative");
  const int64_t span = checked_span(sizes, steps).value_or(INT64_MAX);
  require(span == 0 || span <= size() - start, "a view lies inside its operand");
  Balls result = *this;
  result.shape = std::move(sizes);
  result.strides = std::move(steps);
  if (span > 0) result.offset += start;
  return result;
}

Balls Balls::broadcast_to(const Dims& sizes) const {
  require(shape.size() <= sizes.size(), "the operands broadcast to the result");
  Balls result = *this;
  result.shape = sizes;
  const size_t added = sizes.size() - shape.size();
  result.strides.insert(result.strides.begin(), added, 0);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == sizes[added + axis]) continue;
    require(shape[axis] == 1, "the operands broadcast to the result");
    result.strides[added + axis] = 0;
  }
  return result;
}

std::vector<Line> Balls::lines(int64_t axis) const {
  require(axis >= 0 && axis < std::ssize(shape), "the axis is one of the operand's");
  Dims others = shape;
  others[axis] = 1;
  std::vector<Line> found;
  found.reserve(element_count(others));
  for_each_offset(others, strides, [&](int64_t start) {
    found.push_back({shape[axis] > 0 ? data() + start : nullptr, strides[axis], shape[axis]});
  });
  return found;
}

void Balls::mark_read() const {
  if (!storage->is_read.empty()) for_each([&](const Ball& ball) { mark_read(ball); });
}

}  // namespace opjury::balls
