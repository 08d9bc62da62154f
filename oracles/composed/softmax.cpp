#include "oracles/composed/composition.h"

namespace opjury::composed {
namespace {

Specs softmax_outputs(const Checker& check) {
  const TensorSpec& x = check.call.inputs[0];
  const int64_t axis = check.integer("axis");
  if (x.shape) {
    check.require(!x.shape->empty(), "the rank is at least 1");
    check.axis(axis, x.shape->size());
  }
  return {{x.dtype, x.shape}};
}

Node softmax_formula(const Checker& check, std::span<const Node> inputs) {
  const int64_t axis = check.axis(check.integer("axis"), inputs[0].shape().size());
  return check.flag("log") ? log_softmax(inputs[0], axis) : softmax(inputs[0], axis);
}

// A row with a NaN has no weights. Scaling a logarithm near the end of the range may overflow.
void leave_out_spoilt_rows(const Evaluated& call, ReferenceOutput& output) {
  const double most = call.accumulator.largest / 2;
  leave_out_values(output, [&](double value) {
    return std::isinf(value) ? call.is_gradient : !(std::abs(value) < most);
  });
}

}  // namespace

// Saved seeds depend on the 4.
const Composition kSoftmax{softmax_outputs, [](const Checker&) { return 4.0; }, softmax_formula,
                           leave_out_spoilt_rows};

}  // namespace opjury::composed
