#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "harness/findings/diagnose/diagnosis.h"
#include "harness/findings/shrink/simplify.h"
#include "harness/operators/calls.h"
#include "harness/operators/checks/check.h"
#include "harness/problem/features.h"
#include "harness/problem/scope.h"
#include "ops/text.h"

namespace opjury::harness {

namespace {

std::string listed(std::vector<std::string> phrases) {
  if (phrases.size() < 2) return join(phrases, "");
  const std::string last = std::move(phrases.back());
  phrases.pop_back();
  return join(phrases, ", ") + " and " + last;
}

std::string layouts_phrase(const Case& test) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> phrases;
  for (size_t i = 0; i < test.inputs.size() && phrases.size() < kMostNamed; ++i) {
    const TensorSpec& spec = test.inputs[i].spec;
    std::string name = layout_name(spec);
    if (name.empty()) continue;
    // With sizes of 1 it is row-major too, but these are the strides that the layout always has.
    if (spec.strides == dense_strides(*spec.shape, Layout::channels_last))
      name = "channels-last input";
    phrases.push_back(name.ends_with("input") ? fmt::format("{} {}", name, i)
                                              : fmt::format("{} in input {}", name, i));
  }
  return join(phrases, ", ");
}

// The largest extent in each role. A shrunk case has none that its failure can do without.
std::map<std::string_view, int64_t> sizes_by_role(const Case& test) {
  std::map<std::string_view, int64_t> sizes;
  if (!std::ranges::all_of(test.inputs, is_known, &Input::spec)) return sizes;
  for (const Extent& extent : extents_of(test))
    sizes[extent.role.name] = std::max(sizes[extent.role.name], extent.value);
  return sizes;
}

// What the last of the earlier calls has that the case has not.
std::string history_phrase(const Case& test) {
  if (test.history.size() > 1) return fmt::format("{} earlier calls", test.history.size());
  const Case& earlier = test.history.front();
  if (earlier.op != test.op) return "an earlier call of " + earlier.op;
  std::set<std::string> differences;
  for (const auto& [one, other] : {std::pair(&test, &earlier), {&earlier, &test}}) {
    for (const auto& [name, value] : one->attrs) {
      if (!other->attrs.contains(name) || other->attrs.at(name) != value) differences.insert(name);
    }
  }
  if (earlier.inputs.size() != test.inputs.size()) differences.insert("its number of inputs");
  for (size_t i = 0; i < std::min(earlier.inputs.size(), test.inputs.size()); ++i) {
    const TensorSpec& before = earlier.inputs[i].spec;
    const TensorSpec& now = test.inputs[i].spec;
    if (before.dtype != now.dtype) differences.insert("dtype");
    if (before.shape != now.shape) differences.insert("shape");
    if (before.shape == now.shape && before.strides != now.strides) differences.insert("layout");
  }
  if (differences.empty()) return "an earlier call of the same shapes";
  return "an earlier call that differs in " + listed({differences.begin(), differences.end()});
}

// An operator may scale an exact fill, and the scales of a quantised call are what they must be.
bool has_plainest_values(const Case& test) {
  const auto is_filled = [](const Input& input) { return !input.data; };
  return (is_integer(test.dtype()) && size_of(test.dtype()) == 1) ||
         (test.fill.kind == FillKind::exact && std::ranges::all_of(test.inputs, is_filled));
}

// Every failure of a built-in operator shrinks to this one if it can.
bool has_plainest_dtype(const Case& test) {
  const Operator& op = operator_of(test);
  const auto is_taken = [&](DType dtype) { return op.takes(dtype); };
  const auto* plainest = std::ranges::find_if(kDTypesBySimplicity, is_taken);
  return !op.check && plainest != kDTypesBySimplicity.end() && *plainest == test.dtype();
}

std::string phrase_of(const Case& test, const std::string& need) {
  static const std::map<std::string, std::string> kPhrases = {
      {"empty input", "an empty input"},
      {"huge batch", "a batch that spans over 2^31 elements"},
      {"in place", "the output in its input's buffer"},
      {"inference", ""},
      {"infinity", "an infinity"},
      {"long mantissas", "values with long mantissas"},
      {"NaN", "a NaN"},
      {"out", "the caller's output buffer"},
      {"reversed axes", "a negative stride"},
      {"scalar", "a scalar"},
      {"strided out", "output strides"},
      {"other letter case", "an enum in its other letter case"},
      {"default written out", "a default written out"}};
  const Execution& execution = test.execution;
  if (need == "strided input") return layouts_phrase(test);
  if (need == "threads") return fmt::format("{} threads or more", execution.threads);
  if (need == "repeated calls") return fmt::format("up to {} calls in a row", execution.repeats);
  if (need == "same buffer") {
    std::vector<std::string> inputs;
    for (int64_t input : execution.buffers.same) inputs.push_back(std::to_string(input));
    return "the same buffer as inputs " + listed(std::move(inputs));
  }
  if (need == "buffer placement") {
    return execution.offset != 0 ? fmt::format("buffers at an offset of {}", execution.offset)
                                 : "buffers that start at a guard page";
  }
  if (need == "long mantissas" && has_plainest_values(test)) return "";
  if (need == "long mantissas" && is_integer(test.dtype())) return "large values";
  if (need == name_of(test.dtype()) && has_plainest_dtype(test)) return "";
  if (need.starts_with("broken rule")) return "";
  if (kPhrases.contains(need)) return kPhrases.at(need);
  if (const AttributeSpec* spec = attribute_spec(test, need))
    return spec->phrase.empty() ? need : spec->phrase;
  const std::vector<Feature> own = own_features(test);
  const auto feature = std::ranges::find(own, need, &Feature::name);
  return feature == own.end() ? need : feature->phrase;
}

// A check's simplest dtype outlasts shrinking because there is none to try in its place.
bool is_simplest_of_its_check(const Case& test) {
  const Check* check = operator_of(test).check.get();
  if (check == nullptr) return false;
  const auto simplest = std::ranges::find_first_of(kDTypesBySimplicity, check->search.dtypes);
  return simplest != std::end(kDTypesBySimplicity) && *simplest == test.dtype();
}

}  // namespace

std::string needs_phrase(const Case& test, std::span<const std::string> needs) {
  // Below this, a plain size is only the room that the other needs take.
  constexpr int64_t kLeastNotableSize = 8;
  constexpr std::string_view kAboveOne = " > 1";
  if (!test.history.empty()) return history_phrase(test);
  const auto has = [&](const char* need) { return std::ranges::count(needs, need) > 0; };
  std::map<std::string_view, int64_t> sizes = sizes_by_role(test);
  std::vector<std::string> phrases;
  for (const std::string& need : needs) {
    if (need == "long mantissas" && has("subnormals")) continue;
    if (need == name_of(test.dtype()) && is_simplest_of_its_check(test)) continue;
    const std::string role =
        need.ends_with(kAboveOne) ? need.substr(0, need.size() - kAboveOne.size()) : need;
    const int64_t size = sizes.contains(role) ? sizes.at(role) : 0;
    const std::string phrase =
        size > 2 ? fmt::format("{} >= {}", role, size) : phrase_of(test, need);
    if (!phrase.empty()) phrases.push_back(phrase);
  }
  if (sizes[kPlainSize.name] >= kLeastNotableSize)
    phrases.push_back(fmt::format("a size >= {}", sizes[kPlainSize.name]));
  // "a mask that is added" says "a mask" too.
  std::erase_if(phrases, [all = phrases](const std::string& phrase) {
    return std::ranges::any_of(
        all, [&](const std::string& other) { return other.starts_with(phrase + " that "); });
  });
  return listed(std::move(phrases));
}

}  // namespace opjury::harness
