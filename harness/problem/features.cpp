#include "harness/problem/features.h"

#include <algorithm>
#include <cmath>

#include "harness/problem/buffers.h"
#include "harness/problem/scope.h"

namespace opjury::harness {
namespace {

bool is_strided(const TensorSpec& spec) {
  return is_known(spec) && !spec.strides.empty() && spec.strides != row_major_strides(*spec.shape);
}

void add_attribute_features(const Case& test, Features& features) {
  for (const auto& [name, value] : test.attrs) {
    const AttributeSpec* spec = attribute_spec(test, name);
    if (spec == nullptr) continue;
    const std::optional<size_t> choice = spec->position_of(value);
    if (choice && Attribute(spec->choices[*choice]) != value) features.insert("other letter case");
    if (spec->is_default(value)) {
      features.insert("default written out");
    } else if (choice) {
      features.insert(name + "=" + spec->choices[*choice]);
    } else if (spec->presence != AttributeSpec::required) {
      features.insert(name);
    }
  }
}

void add_value_features(std::span<const Values> inputs, Features& features) {
  bool nan = false;
  bool infinity = false;
  bool subnormal = false;
  bool real = false;
  for (const Values& input : inputs) {
    const double smallest_normal =
        input.reals.empty() ? 0 : float_format(input.dtype).smallest_normal;
    for (double value : input.reals) {
      nan |= std::isnan(value);
      infinity |= std::isinf(value);
      subnormal |= value != 0 && std::abs(value) < smallest_normal;
      real |= std::isfinite(value) && !is_plain_value(value);
    }
    for (int64_t value : input.integers) real |= !is_plain_value(static_cast<double>(value));
  }
  for (const auto& [is_present, name] : {std::pair(nan, "NaN"),
                                         {infinity, "infinity"},
                                         {subnormal, "subnormals"},
                                         {real, "long mantissas"}}) {
    if (is_present) features.insert(name);
  }
}

}  // namespace

std::string layout_name(const TensorSpec& spec) {
  if (!is_strided(spec)) return "";
  const Dims& shape = *spec.shape;
  if (overlaps_itself(shape, spec.strides)) return "overlapping input";
  if (checked_span(shape, spec.strides) != checked_element_count(shape)) return "gapped input";
  if (same_layout(shape, spec.strides, row_major_strides(shape))) return "odd size-1 strides";
  const bool is_channels_last =
      same_layout(shape, spec.strides, dense_strides(shape, Layout::channels_last));
  return is_channels_last ? "channels-last input" : "permuted input";
}

bool is_layout_feature(const std::string& name) {
  return (name.ends_with(" input") && name != "empty input") || name.ends_with(" strides") ||
         name == "strided out";
}

Features value_features(std::span<const Values> inputs) {
  Features features;
  add_value_features(inputs, features);
  return features;
}

Case without_layouts(Case test) {
  for (Input& input : test.inputs) input.spec.strides.clear();
  const auto outputs = outputs_if_valid(test);
  for (size_t i = 0; test.out && outputs && i < std::min(outputs->size(), test.out->size()); ++i)
    test.out->at(i) = row_major_strides(outputs->at(i).shape.value_or(Dims{}));
  return test;
}

std::vector<Feature> own_features(const Case& test) {
  if (!std::ranges::all_of(test.inputs, is_known, &Input::spec)) return {};
  const Operator& op = operator_of(test);
  std::vector<Feature> features = op.features.of_call(test);
  for (size_t i = 0; i < std::min(test.inputs.size(), op.signature.inputs.size()); ++i) {
    const Operand& operand = operand_of(test, i);
    if (operand.count == Operand::optional) features.push_back({operand.name, "a " + operand.name});
  }
  return features;
}

Features call_features(const Case& test, bool is_valid) {
  Features features;
  add_attribute_features(test, features);
  for (const Input& input : test.inputs) {
    const TensorSpec visible = input.visible_spec();
    if (!is_known(visible)) features.insert(visible.shape ? "unknown sizes" : "unknown rank");
    if (is_strided(visible)) features.insert("strided input");
    if (visible.shape && std::ranges::count(*visible.shape, 0) > 0) features.insert("empty input");
  }
  if (is_valid) {
    for (const Feature& feature : own_features(test)) features.insert(feature.name);
  }
  const Execution& execution = test.execution;
  if (test.out) features.insert("out");
  if (execution.spread > 1) features.insert("huge batch");
  if (execution.threads > 1) features.insert("threads");
  if (execution.split_finely) features.insert("split_finely");
  if (execution.guard != Guard::end || execution.offset != 0) features.insert("buffer placement");
  const Buffers buffers = fitting_buffers(test);
  if (!buffers.same.empty()) features.insert("same buffer");
  if (buffers.in_place) features.insert("in place");
  if (!buffers.reversed.empty()) features.insert("reversed axes");
  return features;
}

bool has_scalar_input(const Case& test) {
  return !test.inputs.empty() && test.inputs[0].spec.shape == Dims{};
}

bool is_plain_value(double value) {
  return std::abs(value) <= 8192 && std::trunc(value * 8) == value * 8;
}

Features matrix_features(const Problem& problem) {
  const Case& test = problem.test;
  Features features{"invalid"};
  if (problem.validity == Validity::valid) {
    features = call_features(test, true);
    features.erase("strided input");
    for (const TensorSpec& input : problem.call.inputs) {
      if (is_strided(input)) features.insert(layout_name(input));
    }
    if (std::ranges::any_of(problem.out_buffers, is_strided)) features.insert("strided out");
    if (!problem.runs) features.insert("shapes only");
    add_value_features(problem.inputs, features);
  }
  features.emplace(name_of(test.dtype()));
  return features;
}

Fingerprint::Fingerprint(const Problem& problem, bool in_inference, const Variant& variant) {
  const Case& test = problem.test;
  implementation_ = variant.implementation;
  if (in_inference) features_.insert("inference");
  // A missing check is one fault, whatever else the call has.
  if (problem.validity != Validity::valid) {
    broken_rule_ = problem.broken_rule;
    features_.insert("broken rule: " + broken_rule_);
    return;
  }
  features_.merge(call_features(test, true));
  if (has_scalar_input(test)) features_.insert("scalar");
  if (test.dtype() != DType::f32) features_.emplace(name_of(test.dtype()));
  if (std::ranges::any_of(problem.out_buffers, is_strided)) features_.insert("strided out");
  if (!in_inference) add_value_features(problem.inputs, features_);

  sizes_["inputs"] = static_cast<double>(test.inputs.size());
  if (!std::ranges::all_of(test.inputs, is_known, &Input::spec)) return;
  for (const Extent& extent : extents_of(test)) {
    sizes_.try_emplace(extent.role.name, 1).first->second *=
        static_cast<double>(std::max<int64_t>(extent.value, 1));
    const std::string name(extent.role.name);
    if (extent.role.cost > 0 && extent.value > 1 && !features_.contains(name))
      large_roles_.insert(name + " > 1");
  }
  // An odd layout shows on whichever axes are longer than 1, so those are no needs of their own.
  const Scope dense{.layouts = {Layout::row_major, Layout::channels_last}};
  if (!dense.layout_of(problem.call.inputs, problem.out_buffers)) large_roles_.clear();
}

bool Fingerprint::covers(const Fingerprint& other) const {
  // A fault of the kernel is accepted apart from the same one in inference, so it needs its own
  // form.
  return implementation_ == other.implementation_ &&
         features_.contains("inference") == other.features_.contains("inference") &&
         std::ranges::includes(other.features_, features_) &&
         std::ranges::all_of(sizes_, [&](const auto& role) {
           const auto found = other.sizes_.find(role.first);
           // A few elements are only the room that the features take.
           const double room = role.first == kPlainSize.name && !features_.empty() ? 4 : 1;
           return role.second <= room ||
                  (found != other.sizes_.end() && found->second >= role.second);
         });
}

size_t Fingerprint::shared_features(const Fingerprint& other) const {
  return std::ranges::count_if(
      features_, [&](const std::string& name) { return other.features_.contains(name); });
}

std::vector<std::string> Fingerprint::needs() const {
  std::vector<std::string> needs(features_.begin(), features_.end());
  needs.insert(needs.end(), large_roles_.begin(), large_roles_.end());
  return needs;
}

}  // namespace opjury::harness
