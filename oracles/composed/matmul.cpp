#include <algorithm>

#include "oracles/composed/composition.h"
#include "oracles/naive/bounds.h"

namespace opjury::composed {
namespace {

using naive::Size;

Specs matmul_outputs(const Checker& check) {
  const TensorSpec& a = check.call.inputs[0];
  const TensorSpec& b = check.call.inputs[1];
  for (const TensorSpec* factor : {&a, &b})
    check.require(!factor->shape || factor->shape->size() >= 2, "ranks are at least 2");
  if (!a.shape || !b.shape) return {{a.dtype}};
  Dims shape = *a.shape;
  Dims other = *b.shape;
  check.require(!differ(Size::of(shape.back()), Size::of(other.end()[-2])), "A and B share K");
  const size_t rank = std::max(shape.size(), other.size());
  for (Dims* sizes : {&shape, &other}) sizes->insert(sizes->begin(), rank - sizes->size(), 1);
  for (size_t axis = 0; axis + 2 < rank; ++axis) {
    if (other[axis] == 1) continue;
    check.require(shape[axis] == 1 || !differ(Size::of(shape[axis]), Size::of(other[axis])),
                  "the leading axes broadcast");
    if (shape[axis] == 1 || shape[axis] == kUnknown) shape[axis] = other[axis];
  }
  shape.back() = other.back();
  return {{a.dtype, shape}};
}

// The product itself is vectorised. Most of the time goes into laying out its operands.
double matmul_terms(const Checker& check) {
  const Dims& a = *check.call.inputs[0].shape;
  const auto per = [](int64_t size) { return 1 / static_cast<double>(std::max<int64_t>(size, 1)); };
  const double layout = per(a.end()[-2]) + per(check.call.inputs[1].shape->back());
  return static_cast<double>(a.back()) * (0.25 + kStepTerms * layout);
}

Node matmul_formula(const Checker&, std::span<const Node> inputs) {
  return matmul(inputs[0], inputs[1]);
}

// For each element of the output at hand, the sum of its terms' magnitudes.
Values term_magnitudes(const Evaluated& call) {
  std::vector<Values> magnitudes(call.inputs.begin(), call.inputs.end());
  for (Values& values : magnitudes) {
    values.dtype = DType::f64;
    for (double& value : values.reals) value = std::abs(value);
  }
  Graph graph(DType::f64, DType::f64);
  std::vector<Node> operands;
  operands.reserve(magnitudes.size());
  for (const Values& input : magnitudes) operands.push_back(graph.input(operands.size(), input));
  Node sums = matmul(operands[0], operands[1]);
  if (call.is_gradient) sums = graph.gradients(sums, operands[2], {&operands[call.output], 1})[0];
  const std::array outputs{sums};
  return std::move(
      balls::evaluate(graph.program(outputs), magnitudes, balls::Leeway::strict).outputs[0].values);
}

// A worst-case bound on a long sum would hide TF32, so its errors' variance is tested as gemm's is.
void add_spreads(const Evaluated& call, ReferenceOutput& output) {
  constexpr int64_t kLeastLong = 256;
  const int64_t inner = call.inputs[0].shape.back();
  const int64_t terms =
      call.is_gradient ? call.inputs[2].size() * inner / output.values.size() : inner;
  const naive::Allowances& allowed = call.allowances;
  // In 16 bits, the shares of a broadcast operand's gradient may be rounded.
  if (terms < kLeastLong || allowed.takes_tf32 || allowed.flushes_to_zero ||
      size_of(call.inputs[0].dtype) == 2)
    return;
  const Values magnitudes = term_magnitudes(call);
  const naive::Arithmetic arithmetic(call.inputs, output.values.dtype);
  for (size_t entry = 0; entry < output.bounds.size(); ++entry) {
    if (!std::isfinite(magnitudes.reals[entry])) continue;
    const naive::Sum sum(output.values.reals[entry], magnitudes.reals[entry], terms);
    const Bound of_sum = sum.total(arithmetic, false).bound;
    output.bounds[entry].floor = of_sum.floor;
    output.bounds[entry].spread = of_sum.spread;
  }
}

void adjust_product(const Evaluated& call, ReferenceOutput& output) {
  add_spreads(call, output);
  if (!call.is_gradient) naive::allow_for_factoring(call.check.call, call.inputs, output);
}

// A broadcast operand is copied for each matrix of the batch, and so is its gradient.
double matmul_scratch(const Checker& check, bool is_gradient) {
  const Dims result = *matmul_outputs(check)[0].shape;
  const Dims& b = *check.call.inputs[1].shape;
  const auto is_one = [](int64_t size) { return size == 1; };
  if (!is_gradient && std::all_of(b.begin(), b.end() - 2, is_one)) return 0;
  auto scratch = static_cast<double>(b.end()[-2]) *
                 (static_cast<double>(result.end()[-2]) + static_cast<double>(result.back())) / 2;
  for (size_t axis = 0; axis + 2 < result.size(); ++axis)
    scratch *= static_cast<double>(result[axis]);
  return scratch;
}

}  // namespace

const Composition kMatmul{matmul_outputs, matmul_terms, matmul_formula, adjust_product,
                          matmul_scratch};

}  // namespace opjury::composed
