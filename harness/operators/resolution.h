#pragma once

// A call's attributes as a kernel wants them: defaults filled in, `auto_pad` and `output_shape`
// worked into the pads, and axes counted from 0.

#include "harness/operators/operator.h"

namespace opjury::harness {

struct Resolution {
  Attributes values;
  // What was worked out for the kernel, which so need not handle it.
  std::vector<std::string> rewritings;
};

// `outputs` are none for an invalid call, whose numbers stay as they are. With `is_validated`, the
// kernel will check what it gets. Throws Unsupported where no values say what the call does.
Resolution resolve_attributes(const Call& call, std::span<const TensorSpec> outputs,
                              bool is_validated);

// The outputs, or none for an invalid call. Throws Unsupported for one that is not even well
// formed.
std::vector<TensorSpec> outputs_to_resolve(const Call& call);

}  // namespace opjury::harness
