#include "harness/problem/spread.h"

#include <algorithm>
#include <utility>

#include "harness/operators/calls.h"

namespace opjury::harness {

Call spread_call(const Case& test) {
  const auto refuse_unless = [](bool holds, const char* cause) {
    if (!holds) throw BadInput(std::string("execution.spread: ") + cause);
  };
  Call call = test.call();
  refuse_unless(!test.out && std::ranges::all_of(call.inputs, is_known),
                "it takes known sizes, and no `out`");
  refuse_unless(outputs_if_valid(test).has_value(), "it takes only valid calls");
  const size_t count = operator_of(test).editing.batched_inputs(test);
  refuse_unless(count > 0, "the call has no batch axis");
  for (size_t i = 0; i < count; ++i) {
    TensorSpec& input = call.inputs[i];
    Dims& shape = *input.shape;
    refuse_unless(element_count(shape) > 0 && shape[0] > 1,
                  "the batch needs two items, and elements");
    const Dims strides = strides_of(input);
    const int64_t items = std::exchange(shape[0], 1);
    refuse_unless(checked_span(shape, strides) <= strides[0],
                  "the batch must be the outermost axis");
    shape[0] = (items - 1) * test.execution.spread + 1;
  }
  return call;
}

double widest_span(const Call& call) {
  std::vector<TensorSpec> tensors = outputs_of(call);
  tensors.insert(tensors.end(), call.inputs.begin(), call.inputs.end());
  int64_t widest = 0;
  for (const TensorSpec& spec : tensors)
    widest = std::max(widest, checked_span(*spec.shape, strides_of(spec)).value_or(INT64_MAX));
  return static_cast<double>(widest);
}

}  // namespace opjury::harness
