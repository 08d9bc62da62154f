#include "harness/findings/shrink/simplify.h"

#include <algorithm>

#include "harness/operators/calls.h"
#include "harness/problem/buffers.h"
#include "harness/problem/features.h"

namespace opjury::harness {
namespace {

// An attribute's feature is its name, or "name=choice".
long double weight_of(const Case& test, const std::string& feature) {
  const AttributeSpec* spec = attribute_spec(test, feature.substr(0, feature.find('=')));
  return spec != nullptr ? spec->weight : 1;
}

long double total(const Dims& values) {
  long double sum = 0;
  // A negative number is one step less simple than its magnitude.
  for (long double value : values) sum += value < 0 ? 1 - value : value;
  return sum;
}

long double unusual_values(const Case& test) {
  int64_t count = 0;
  for (const Input& input : test.inputs) {
    if (!input.data) continue;
    for (double value : input.data->reals) count += is_plain_value(value) ? 0 : 1;
    for (int64_t value : input.data->integers) count += value == 0 ? 0 : 1;
  }
  return count;
}

}  // namespace

Simplifier::Simplifier(const Case& test)
    : standing_(standing_of(test)), complexity_(complexity_of(test, standing_)), out_(test.out) {
  if (test.execution.buffers != Buffers{}) with_buffers_ = test;
}

Simplifier::Standing Simplifier::standing_of(const Case& test) {
  constexpr double kWorkPerInput = 2000;
  Standing standing{.overhead = kWorkPerInput * static_cast<double>(test.inputs.size())};
  const Call call = test.actual_call();
  try {
    standing.outputs = outputs_of(call);
    if (test.infer_only) return standing;
    standing.work = oracle_work(call, standing.outputs);
    for (const TensorSpec& input : call.inputs) {
      standing.input_elements += element_count(*input.shape);
      standing.has_empty_input |= element_count(*input.shape) == 0;
    }
  } catch (const InvalidCall& error) {
    standing.broken_rule = error.rule();
  }
  return standing;
}

// Compared from the first entry on: features, then structure, then sizes, then the rest.
std::vector<long double> Simplifier::complexity_of(const Case& test, const Standing& standing) {
  long double features = has_scalar_input(test) ? 1 : 0;
  for (const std::string& feature : call_features(test, standing.broken_rule.empty()))
    features += weight_of(test, feature);
  for (size_t i = 0; test.out && i < std::min(test.out->size(), standing.outputs.size()); ++i) {
    features += test.out->at(i) == strides_of(standing.outputs[i]) ? 0 : 0.25L;
  }
  long double axes = 0;
  long double sizes = 0;
  long double layout = 0;
  long double hidden = 0;
  for (const Input& input : test.inputs) {
    axes += input.spec.shape->size();
    for (long double size : *input.spec.shape) sizes += size == 0 ? 1.5L : size;
    layout += input.spec.strides.empty() ? 0 : 1 + total(input.spec.strides);
    hidden += input.hidden_rank ? kMaxRank : __builtin_popcount(input.hidden_axes);
  }
  for (const Dims& strides : test.out.value_or(std::vector<Dims>{})) layout += total(strides);
  long double numbers = 0;
  for (const auto& [name, value] : test.attrs) {
    if (const auto* list = std::get_if<Dims>(&value)) axes += list->size();
    if (const auto* list = std::get_if<Dims>(&value)) numbers += total(*list);
    if (const auto* integer = std::get_if<int64_t>(&value)) numbers += 1 + total({*integer});
    if (const auto* real = std::get_if<double>(&value)) numbers += *real == 0.5 ? 4 : 5;
    if (const AttributeSpec* spec = attribute_spec(test, name))
      numbers += spec->position_of(value).value_or(0);
  }
  std::array<long double, ExtentRole::kCosts> roles{};
  for (const Extent& extent : extents_of(test)) {
    if (extent.role.cost > 0) roles.at(extent.role.cost) += std::max<int64_t>(extent.value - 1, 0);
  }

  const Execution& execution = test.execution;
  // Even where it no longer suits the call, to be rid of it is a step.
  layout += execution.buffers.same.size() + (execution.buffers.in_place ? 1 : 0);
  for (const Dims& reversed : execution.buffers.reversed) layout += reversed.size();
  std::vector<long double> complexity{
      static_cast<long double>(std::ranges::find(kDTypesBySimplicity, test.dtype()) -
                               kDTypesBySimplicity.begin()),
      features, static_cast<long double>(test.attrs.size() + test.inputs.size()), axes};
  complexity.insert(complexity.end(), roles.rbegin(), roles.rend());
  complexity.insert(complexity.end(),
                    {sizes, numbers, layout, hidden,
                     static_cast<long double>(execution.threads + execution.offset +
                                              static_cast<int>(execution.guard)),
                     static_cast<long double>(test.fill.kind), unusual_values(test)});
  return complexity;
}

bool Simplifier::admit(Case& candidate) const {
  constexpr double kCheapWork = 1e5;
  for (const Input& input : candidate.inputs) {
    if (std::ranges::any_of(*input.spec.shape, [](int64_t size) { return size < 0; })) return false;
  }
  // Settling might mend a broken call.
  if (standing_.broken_rule.empty() && !operator_of(candidate).editing.settle(candidate))
    return false;
  if (with_buffers_) carry_buffers(*with_buffers_, candidate);
  const Standing standing = standing_of(candidate);
  if (standing.broken_rule != standing_.broken_rule) return false;
  if (standing.work > std::max(2 * standing_.work, kCheapWork)) return false;
  // Inputs may grow to make up for what is taken away, and no further: more would let a case slip
  // from its own fault into another that needs only size.
  const double arithmetic = standing_.work - standing_.input_elements;
  if (standing.input_elements > standing_.input_elements && !standing_.has_empty_input &&
      standing.work - standing.input_elements > arithmetic) {
    return false;
  }
  if (candidate.out && candidate.out == out_ && standing.broken_rule.empty())
    refit(*candidate.out, standing_.outputs, standing.outputs);
  for (Input& input : candidate.inputs) {
    if (input.spec.strides == row_major_strides(*input.spec.shape)) input.spec.strides.clear();
  }
  return complexity_of(candidate, standing) < complexity_;
}

}  // namespace opjury::harness
