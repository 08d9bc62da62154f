#include "ops/infer/inference.h"
#include "ops/infer/rules.h"

namespace opjury::ops {
namespace {

std::pair<Dims, Dims> product_operands(const Call& call, DTypeSet dtypes, int64_t rank,
                                       std::string_view rank_rule) {
  const AttributeReader no_attributes(call, {});
  check_input_count(call, 2, 2);
  check_common_dtype(call, dtypes);
  Dims a = shape_of_rank(call.inputs[0], rank, rank_rule);
  Dims b = shape_of_rank(call.inputs[1], rank, rank_rule);
  if (conflict(a.back(), b.front())) {
    reject("the inner sizes are equal", "{} times {}", shape_text(a), shape_text(b));
  }
  return {std::move(a), std::move(b)};
}

}  // namespace

Specs infer_gemm(const Call& call) {
  const auto [a, b] = product_operands(call, kFloats, 2, "A and B are 2-D");
  return {{call.inputs[0].dtype, Dims{a[0], b[1]}}};
}

Specs infer_dot(const Call& call) {
  product_operands(call, kFloats | kComplex, 1, "both inputs are 1-D");
  return {{call.inputs[0].dtype, Dims{}}};
}

}  // namespace opjury::ops
