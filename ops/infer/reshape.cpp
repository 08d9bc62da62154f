#include <algorithm>

#include "ops/infer/inference.h"
#include "ops/infer/rules.h"

namespace opjury::ops {
namespace {

int64_t count_if_known(const Dims& shape) {
  if (std::ranges::count(shape, kUnknown) > 0) return kUnknown;
  const std::optional<int64_t> count = checked_element_count(shape);
  if (!count) reject("sizes are at most 2^63 - 1", "{} has more elements", shape_text(shape));
  return *count;
}

// The requested shape with its zeros copied from X and 1 in place of -1.
Dims stated_sizes(const Dims& wanted, const TensorSpec& x, bool allowzero) {
  Dims shape = wanted;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (wanted[axis] < -1) reject("sizes are at least -1", "shape is {}", list_text(wanted));
    if (wanted[axis] == -1) shape[axis] = 1;
    if (wanted[axis] != 0 || allowzero) continue;
    if (x.shape && axis >= x.shape->size()) {
      reject("a 0 copies a size that X has", "shape is {} and X is {}", list_text(wanted),
             spec_text(x));
    }
    shape[axis] = x.shape ? (*x.shape)[axis] : kUnknown;
  }
  return shape;
}

}  // namespace

std::optional<Dims> reshape_view_strides(const TensorSpec& x, const Dims& shape) {
  Dims strides = row_major_strides(shape);
  if (element_count(shape) <= 1) return strides;
  const Dims& sizes = *x.shape;
  const Dims steps = strides_of(x);
  // Walking outwards, each new axis is cut from a run of X's axes that have one common step.
  int64_t next = std::ssize(sizes) - 1;
  int64_t left = 1;
  int64_t step = 1;
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    for (; left % shape[axis] != 0; --next) {
      if (sizes[next] == 1) continue;
      if (left == 1) step = steps[next];
      if (static_cast<__int128_t>(step) * left != steps[next]) return std::nullopt;
      left *= sizes[next];
    }
    strides[axis] = step;
    left /= shape[axis];
    if (__builtin_mul_overflow(step, shape[axis], &step)) step = 1;  // only past the last element
  }
  return strides;
}

Specs infer_reshape(const Call& call) {
  const AttributeReader attrs(call, {"shape", "allowzero"});
  const TensorSpec& x = only_input(call, kEveryDType);
  const Dims& wanted = attrs.list("shape");
  if (std::ranges::count(wanted, -1) > 1) {
    reject("only one size is -1", "shape is {}", list_text(wanted));
  }
  Dims shape = stated_sizes(wanted, x, attrs.flag("allowzero"));
  const int64_t stated = count_if_known(shape);
  const int64_t count = x.shape ? count_if_known(*x.shape) : kUnknown;
  const bool are_counted = stated != kUnknown && count != kUnknown;

  const auto open = std::ranges::find(wanted, -1);
  if (open != wanted.end() && std::ranges::count(shape, 0) > 0) {
    reject("-1 has no zero size beside it", "shape is {} and X is {}", list_text(wanted),
           spec_text(x));
  }
  if (are_counted && (open == wanted.end() ? count != stated : count % stated != 0)) {
    reject("element counts agree", "shape is {} and X is {}", list_text(wanted), spec_text(x));
  }
  if (open != wanted.end()) shape[open - wanted.begin()] = are_counted ? count / stated : kUnknown;
  if (!are_counted) return {{x.dtype, shape}};
  return {{x.dtype, shape, reshape_view_strides(x, shape).value_or(Dims{})}};
}

}  // namespace opjury::ops
