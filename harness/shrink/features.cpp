#include "harness/shrink/features.h"

#include <algorithm>
#include <cmath>

#include "harness/case/scope.h"
#include "harness/judge/verdict.h"
#include "harness/operators/profile.h"
#include "ops/text.h"
#include "oracles/float_format.h"

namespace opjury::harness {
namespace {

bool is_strided(const TensorSpec& spec) {
  return is_known(spec) && !spec.strides.empty() && spec.strides != row_major_strides(*spec.shape);
}

void add_attribute_features(const Case& test, Features& features) {
  const Attributes& defaults = profile_of(test.op).defaults;
  for (const auto& [name, value] : test.attrs) {
    const std::optional<std::string> spelling = usual_spelling(test, value);
    if (spelling && Attribute(*spelling) != value) features.insert("other letter case");
    if (has_default_value(test, name)) {
      features.insert("default written out");
    } else if (spelling) {
      features.insert(name + "=" + *spelling);
    } else if (defaults.contains(name)) {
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
    const double smallest_normal = float_format(input.dtype).smallest_normal;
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
  const int64_t rank = std::ssize(shape);
  const bool is_channels_last =
      rank > 2 &&
      same_layout(shape, spec.strides, strides_in_order(shape, channels_last_order(rank, 1)));
  return is_channels_last ? "channels-last input" : "permuted input";
}

bool has_default_value(const Case& test, const std::string& attribute) {
  const Attributes& defaults = profile_of(test.op).defaults;
  const auto fallback = defaults.find(attribute);
  if (fallback == defaults.end()) return false;
  const Attribute& value = test.attrs.at(attribute);
  if (const auto spelling = usual_spelling(test, value))
    return Attribute(*spelling) == fallback->second;
  if (fallback->second == Attribute(false) && value == Attribute(int64_t{0})) return true;
  const Dims* list = std::get_if<Dims>(&value);
  const int64_t* entry = std::get_if<int64_t>(&fallback->second);
  return list != nullptr && entry != nullptr ? *list == Dims(list->size(), *entry)
                                             : value == fallback->second;
}

std::optional<std::string> usual_spelling(const Case& test, const Attribute& value) {
  const auto* text = std::get_if<std::string>(&value);
  for (std::string_view name : profile_of(test.op).enum_names) {
    if (text != nullptr && lowercase(name) == lowercase(*text)) return std::string(name);
  }
  return std::nullopt;
}

Features call_features(const Case& test, bool is_valid) {
  Features features;
  add_attribute_features(test, features);
  bool is_whole = is_valid;
  for (const Input& input : test.inputs) {
    const TensorSpec visible = input.visible_spec();
    is_whole = is_whole && is_known(input.spec);
    if (!is_known(visible)) features.insert(visible.shape ? "unknown sizes" : "unknown rank");
    if (is_strided(visible)) features.insert("strided input");
    if (visible.shape && std::ranges::count(*visible.shape, 0) > 0) features.insert("empty input");
  }
  if (const auto own_features = profile_of(test.op).features; own_features != nullptr && is_whole) {
    for (std::string& feature : own_features(test)) features.insert(std::move(feature));
  }
  const Execution& execution = test.execution;
  if (test.out) features.insert("out");
  if (execution.spread > 1) features.insert("huge batch");
  if (execution.threads > 1) features.insert("threads");
  if (execution.split_finely) features.insert("split_finely");
  if (execution.guard != Guard::end || execution.offset != 0) features.insert("buffer placement");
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

Signature::Signature(const Problem& problem, bool in_inference, const std::string& variant) {
  const Case& test = problem.test;
  implementation_ = implementation_of(variant);
  if (in_inference) features_.insert("inference");
  // A missing check is one fault, whatever else the call has.
  if (problem.validity != Validity::valid) {
    features_.insert("broken rule: " + problem.broken_rule);
    return;
  }
  features_.merge(call_features(test, true));
  if (has_scalar_input(test)) features_.insert("scalar");
  if (test.dtype() != DType::f32) features_.emplace(name_of(test.dtype()));
  if (std::ranges::any_of(problem.out_buffers, is_strided)) features_.insert("strided out");
  if (!in_inference) add_value_features(problem.inputs, features_);

  sizes_["inputs"] = static_cast<double>(test.inputs.size());
  if (!std::ranges::all_of(test.inputs, is_known, &Input::spec)) return;
  for (const Extent& extent : profile_of(test.op).extents(test)) {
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

bool Signature::covers(const Signature& other) const {
  return implementation_ == other.implementation_ &&
         std::ranges::includes(other.features_, features_) &&
         std::ranges::all_of(sizes_, [&](const auto& role) {
           const auto found = other.sizes_.find(role.first);
           // A few elements are only the room that the features take.
           const double room = role.first == kPlainSize.name && !features_.empty() ? 4 : 1;
           return role.second <= room ||
                  (found != other.sizes_.end() && found->second >= role.second);
         });
}

size_t Signature::shared_features(const Signature& other) const {
  return std::ranges::count_if(
      features_, [&](const std::string& name) { return other.features_.contains(name); });
}

std::vector<std::string> Signature::needs() const {
  std::vector<std::string> needs(features_.begin(), features_.end());
  needs.insert(needs.end(), large_roles_.begin(), large_roles_.end());
  return needs;
}

}  // namespace opjury::harness
