#include <algorithm>

#include "oracles/naive/naive.h"

namespace opjury::naive {
namespace {

Specs extreme_outputs(const Checker& check) {
  const TensorSpec& x = check.call.inputs[0];
  check.require(!x.shape || std::ranges::count(*x.shape, 0) == 0, "X is not empty");
  return {{x.dtype, Dims{}}};
}

template <bool largest>
Reference extreme(const Checker&, Inputs inputs, const Specs&) {
  const Values& x = inputs[0];
  int64_t best = 0;
  for (int64_t i = 0; i < x.size(); ++i) best = beats(x, i, best, largest) ? i : best;
  Values y(x.dtype, {});
  y.copy_element(0, x, best);
  return reference_of(std::move(y));
}

}  // namespace

const Oracle kReduceMax{extreme_outputs, extreme<true>};
const Oracle kReduceMin{extreme_outputs, extreme<false>};

}  // namespace opjury::naive
