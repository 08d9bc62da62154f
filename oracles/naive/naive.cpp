#include "oracles/naive/naive.h"

#include <algorithm>

#include "ops/text.h"
#include "oracles/naive/checks.h"
#include "oracles/naive/operators.h"

namespace opjury::naive {
namespace {

constexpr std::pair<std::string_view, const Operator*> kOperators[] = {
    {"conv", &kConv},
    {"conv_transpose", &kConvTranspose},
    {"max_pool", &kMaxPool},
    {"avg_pool", &kAvgPool},
    {"adaptive_avg_pool", &kAdaptiveAvgPool},
    {"concat", &kConcat},
    {"stack", &kStack},
    {"gemm", &kGemm},
    {"dot", &kDot},
    {"activation", &kActivation},
    {"abs", &kAbs},
    {"reshape", &kReshape},
    {"index_select", &kIndexSelect},
    {"reflection_pad", &kReflectionPad},
    {"reduce_max", &kReduceMax},
    {"reduce_min", &kReduceMin},
    {"var_mean", &kVarMean},
    {"inverse", &kInverse},
    {"eigh", &kEigh},
    {"bernoulli", &kBernoulli},
};

const Operator& operator_named(std::string_view wanted) {
  for (const auto& [name, entry] : kOperators) {
    if (name == wanted) return *entry;
  }
  throw InvalidCall("the operator is known",
                    fmt::format("got '{}'; {}", wanted, suggest(wanted, operator_names())));
}

void check_element_counts(std::span<const TensorSpec> specs) {
  for (const TensorSpec& spec : specs) {
    if (spec.shape) count_elements(*spec.shape);
  }
}

// Whether each axis steps past all that the smaller strides reach, as in any ordinary layout.
bool strides_are_nested(const Dims& shape, const Dims& strides) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.emplace_back(strides[axis], shape[axis]);
  }
  std::ranges::sort(axes);
  Wide reach = 0;
  for (const auto& [stride, size] : axes) {
    if (stride <= reach) return false;
    reach += Wide{stride} * (size - 1);
  }
  return true;
}

}  // namespace

std::vector<std::string_view> operator_names() {
  std::vector<std::string_view> names;
  for (const auto& entry : kOperators) names.push_back(entry.first);
  return names;
}

std::vector<TensorSpec> infer(const Call& call) {
  const Operator& entry = operator_named(call.op);
  check_element_counts(call.inputs);
  Specs outputs = entry.outputs(call);
  check_element_counts(outputs);
  return outputs;
}

void check_output_strides(const Dims& shape, const Dims& strides) {
  constexpr int64_t kMostListed = int64_t{1} << 27;
  if (element_count(shape) == 0 || strides_are_nested(shape, strides)) return;
  if (element_count(shape) > kMostListed || !checked_span(shape, strides)) {
    throw Unsupported("an interleaved output of over 2^27 elements cannot be checked for overlap");
  }
  Dims places;
  for_each_offset(shape, strides, [&](int64_t offset) { places.push_back(offset); });
  std::ranges::sort(places);
  if (std::ranges::adjacent_find(places) != places.end()) {
    throw InvalidCall("an output's strides do not overlap",
                      fmt::format("got {} for {}", list_text(strides), shape_text(shape)));
  }
}

double work(const Call& call, std::span<const TensorSpec> outputs) {
  const auto size = [](const TensorSpec& spec) {
    return static_cast<double>(element_count(spec.shape.value()));
  };
  const Operator& entry = operator_named(call.op);
  double total = size(outputs.back()) * (entry.terms != nullptr ? entry.terms(call) : 1);
  for (const TensorSpec& input : call.inputs) total += size(input);
  return total;
}

Reference compute(const Call& call, std::span<const Values> inputs) {
  return operator_named(call.op).compute(call, inputs, infer(call));
}

}  // namespace opjury::naive
