#include "harness/sources/import/descriptor.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/sources/import/collector.h"
#include "ops/error.h"
#include "ops/text.h"

namespace opjury::harness {

Descriptor::Descriptor(std::string_view text, const Words& keys, std::string_view spatial_keys) {
  std::vector<std::string> known(keys.begin(), keys.end());
  for (char key : spatial_keys) {
    for (char axis : {'d', 'h', 'w'}) known.push_back({key, axis});
  }
  const auto take = [&](size_t length) {
    const std::string_view front = text.substr(0, length);
    text.remove_prefix(front.size());
    return front;
  };
  for (take(text.find_first_not_of('_')); !text.empty(); take(text.find_first_not_of('_'))) {
    const std::string key(take(text.find_first_of("-0123456789_")));
    if (std::ranges::count(known, key) == 0) {
      throw BadInput(fmt::format("unknown key '{:.60}' in the descriptor; {}", key,
                                 suggest(key.substr(0, 60), Words(known.begin(), known.end()))));
    }
    values_[key] = whole_number(key, take(text.find_first_not_of("-0123456789")));
  }
}

std::optional<int64_t> Descriptor::find(const std::string& key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

int64_t Descriptor::required(const std::string& key) const {
  if (find(key).value_or(0) == 0)
    throw BadInput(fmt::format("the descriptor needs '{}', above 0", key));
  return *find(key);
}

std::string Descriptor::spatial_letters(std::string_view keys) const {
  std::string letters;
  for (char axis : {'d', 'h', 'w'}) {
    const auto is_set = [axis, this](char key) {
      return find({key, axis}).value_or(0) > (key == 's' ? 1 : 0);
    };
    if (std::ranges::any_of(keys, is_set)) letters += axis;
  }
  if (letters == "dh" || letters == "dw")
    throw BadInput("a descriptor with a depth needs both a height and a width, or neither");
  return letters == "d" ? "ddd" : letters == "h" ? "hh" : letters;
}

std::vector<naive::Axis> Descriptor::windows(std::string_view driver) const {
  std::vector<naive::Axis> axes;
  // benchdnn's pool driver does not take a dilation alone as the sign of an axis.
  for (char letter : spatial_letters(driver == "pool" ? "ioksp" : "iokspd"))
    axes.push_back(window(letter, driver == "deconv"));
  if (axes.empty()) throw BadInput("the descriptor needs a spatial size: 'id', 'ih' or 'iw'");
  return axes;
}

naive::Axis Descriptor::window(char letter, bool is_transposed) const {
  // Below this, no sum or product that follows can overflow.
  constexpr double kMostReach = 0x1p60;
  const auto size = [&](char key) {
    return static_cast<double>(find({key, letter}).value_or(0)) + 1;
  };
  if ((size('i') + size('o') + size('p')) * size('s') + size('k') * size('d') > kMostReach)
    throw Unsupported(kPastLimits);
  naive::Axis axis{.input = required({'i', letter}),
                   .output = find({'o', letter}).value_or(0),
                   .kernel = required({'k', letter}),
                   .stride = find({'s', letter}) ? required({'s', letter}) : 1,
                   .dilation = find({'d', letter}).value_or(0) + 1};
  const int64_t extent = (axis.kernel - 1) * axis.dilation + 1;
  const std::optional<int64_t> pad = find({'p', letter});
  const bool has_output = axis.output > 0;
  if (!has_output) {
    const int64_t pads = 2 * pad.value_or(0);
    // As in benchdnn, the division rounds towards zero.
    axis.output = is_transposed ? (axis.input - 1) * axis.stride + extent - pads
                                : (axis.input + pads - extent) / axis.stride + 1;
    if (axis.output < 1)
      throw BadInput(fmt::format("the descriptor gives 'o{}' a size of {}", letter, axis.output));
  }
  const int64_t total = is_transposed ? (axis.input - 1) * axis.stride + extent - axis.output
                                      : (axis.output - 1) * axis.stride + extent - axis.input;
  axis.begin = pad.value_or(has_output ? total / 2 : 0);
  axis.end = total - axis.begin;
  return axis;
}

}  // namespace opjury::harness
