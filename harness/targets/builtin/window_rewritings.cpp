#include "harness/targets/builtin/window_rewritings.h"

#include "harness/operators/calls.h"

namespace opjury::harness {

std::vector<std::string> window_rewritings(const Call& call) {
  const Operator& op = operator_named(call.op);
  if (!op.spatial) return {};
  Case test{call.op, call.attrs};
  for (const TensorSpec& spec : call.inputs) test.inputs.push_back({spec});
  std::vector<std::string> phrases;
  for (const std::string name : {"auto_pad", "output_shape", "output_padding", "ceil_mode"}) {
    if (call.attrs.contains(name) && !has_default_value(test, name))
      phrases.push_back(name + " as pads");
  }
  if (op.spatial->axes(test).lacks_batch()) phrases.emplace_back("a batch axis added");
  return phrases;
}

}  // namespace opjury::harness
