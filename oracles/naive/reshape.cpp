#include <algorithm>

#include "oracles/naive/naive.h"

namespace opjury::naive {
namespace {

Specs reshape_outputs(const Checker& check) {
  const TensorSpec& x = check.call.inputs[0];
  const bool allowzero = check.flag("allowzero");
  const Dims wanted = check.list("shape");
  check.require(std::ranges::count(wanted, -1) <= 1, "only one size is -1");

  Dims shape;  // without the -1
  for (size_t axis = 0; axis < wanted.size(); ++axis) {
    check.require(wanted[axis] >= -1, "sizes are at least -1");
    if (wanted[axis] == 0 && !allowzero) {
      check.require(!x.shape || axis < x.shape->size(), "a 0 copies a size that X has");
      shape.push_back(x.shape ? x.shape->at(axis) : kUnknown);
    } else if (wanted[axis] != -1) {
      shape.push_back(wanted[axis]);
    }
  }
  const Size count = x.shape ? count_elements(*x.shape) : Size();
  if (shape.size() < wanted.size()) {
    check.require(std::ranges::count(shape, 0) == 0, "-1 has no zero size beside it");
    const Size others = count_elements(shape);
    const Size rest = count.known() && others.known() ? count.value() / others.value() : Size();
    shape.insert(shape.begin() + (std::ranges::find(wanted, -1) - wanted.begin()),
                 rest.dimension());
  }
  check.require(!differ(count_elements(shape), count), "element counts agree");
  return {{x.dtype, shape}};
}

Reference reshape(const Checker&, Inputs inputs, const Specs& outputs) {
  Values y = inputs[0];
  y.shape = *outputs[0].shape;
  return reference_of(std::move(y));
}

}  // namespace

const Oracle kReshape{reshape_outputs, reshape};

}  // namespace opjury::naive
