#include "harness/operators/builtin/least_work.h"

#include <algorithm>

#include "harness/operators/builtin/derived.h"
#include "harness/operators/calls.h"
#include "oracles/composed/attention.h"

namespace opjury::harness {
namespace {

double window_multiply_adds(const naive::Geometry& geometry, bool is_transposed) {
  const int64_t channels = geometry.channels / geometry.group;
  auto count = static_cast<double>(geometry.batch * channels) *
               static_cast<double>(geometry.output_channels);
  for (naive::Axis axis : geometry.axes) {
    if (is_transposed) std::swap(axis.input, axis.output);
    int64_t taps = 0;
    for (int64_t position = 0; position < axis.output; ++position) {
      const auto [first, end] = naive::taps_between(axis, position, 0, axis.input);
      taps += end - first;
    }
    count *= static_cast<double>(taps);
  }
  return count;
}

double attention_multiply_adds(const Call& forward, bool is_gradient) {
  const composed::AttentionCall call = composed::read_attention(checked(forward));
  double scores = 0;
  for (int64_t query = 0; query < call.queries; ++query) {
    const int64_t end = call.first_position ? query + *call.first_position + 1 : call.keys;
    const int64_t first = call.window && *call.window < end ? end - *call.window : 0;
    scores += static_cast<double>(std::max<int64_t>(std::min(end, call.keys) - first, 0));
  }
  // The gradient is not given the scores, so it takes those, dQ and dK along D, and dV and the
  // weights' gradient along Dv.
  const int64_t channels =
      is_gradient ? 3 * call.depth + 2 * call.value_depth : call.depth + call.value_depth;
  return scores * static_cast<double>(call.batch * call.heads * channels);
}

bool takes_gradient(const Case& test) {
  return operator_of(test).signature.inputs.back().role == Operand::gradient;
}

}  // namespace

double least_multiply_adds(const Case& test) {
  const bool is_gradient = takes_gradient(test);
  Case forward{forward_name(operator_of(test)), test.attrs, test.inputs};
  if (is_gradient) forward.inputs.pop_back();
  const Call call = forward.call();
  if (forward.op == "attention") return attention_multiply_adds(call, is_gradient);
  const Operator& op = operator_of(forward);
  if (!op.products) return 0;
  // Each of the two factors' gradients takes every product once.
  const double passes = is_gradient ? 2 : 1;
  if (op.window) return passes * window_multiply_adds(geometry_of(call), op.window->is_transposed);
  return passes * static_cast<double>(element_count(*outputs_of(call)[0].shape)) *
         static_cast<double>(op.products->length(forward));
}

bool must_read(const Case& test, size_t input) {
  if (!takes_gradient(test)) return true;
  if (operand_of(test, input).role == Operand::bias) return false;
  return input > 0 || !test.op.ends_with("avg_pool_grad");
}

}  // namespace opjury::harness
