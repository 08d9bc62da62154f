#include <algorithm>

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

// However far rounding may move huge logits, a weight is still about 1 at most, and no NaN.
void relax_softmax(const Evaluated& call, ReferenceOutput& output) {
  const bool are_weights = !call.is_gradient && !call.check.flag("log");
  for (size_t entry = 0; are_weights && entry < output.bounds.size(); ++entry) {
    double& limit = output.bounds[entry].limit;
    if (output.values.reals[entry] > 0) limit = std::min(limit, 1.0);
  }
  if (are_weights) widen_bounds(output, clamped_weight(call));
  if (call.is_gradient) {
    const Values& dy = call.inputs.back();
    const int64_t length = dy.shape[call.check.axis(call.check.integer("axis"), dy.shape.size())];
    widen_bounds(output,
                 clamped_weight(call) * static_cast<double>(length + 1) * largest_finite(dy));
  }
  leave_out_spoilt_rows(call, output);
}

}  // namespace

// Saved seeds depend on the 4.
const Composition kSoftmax{softmax_outputs, [](const Checker&) { return 4.0; }, softmax_formula,
                           relax_softmax};

}  // namespace opjury::composed
