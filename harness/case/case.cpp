#include "harness/case/case.h"

#include <fmt/format.h>

#include "ops/text.h"

namespace opjury::harness {
namespace {

std::string strides_text(const Dims& strides) {
  return fmt::format("{{{}}}", fmt::join(strides, ","));
}

}  // namespace

TensorSpec Input::visible_spec() const {
  if (hidden_rank) return {spec.dtype};
  TensorSpec visible = spec;
  for (size_t axis = 0; hidden_axes != 0 && axis < spec.shape->size(); ++axis) {
    if ((hidden_axes >> axis & 1U) != 0) visible.shape->at(axis) = kUnknown;
  }
  return visible;
}

Call Case::call() const {
  Call visible{op, attrs};
  visible.inputs.reserve(inputs.size());
  for (const Input& input : inputs) visible.inputs.push_back(input.visible_spec());
  return visible;
}

Call Case::actual_call() const {
  Call actual{op, attrs};
  actual.inputs.reserve(inputs.size());
  for (const Input& input : inputs) actual.inputs.push_back(input.spec);
  return actual;
}

std::string case_line(const Case& test) {
  constexpr size_t kMostInputs = 6;
  std::vector<std::string> attributes;
  for (const auto& [name, value] : test.attrs)
    attributes.push_back(name + "=" + attribute_text(value));
  std::string line =
      attributes.empty() ? test.op : fmt::format("{}[{}]", test.op, join(attributes, " "));
  for (size_t i = 0; i < std::min(test.inputs.size(), kMostInputs); ++i) {
    const TensorSpec spec = test.inputs[i].visible_spec();
    line += " " + spec_text(spec) + (spec.strides.empty() ? "" : strides_text(spec.strides));
  }
  if (test.inputs.size() > kMostInputs)
    line += fmt::format(" and {} more", test.inputs.size() - kMostInputs);
  for (const Dims& strides : test.out.value_or(std::vector<Dims>{}))
    line += " out" + strides_text(strides);
  return line;
}

}  // namespace opjury::harness
