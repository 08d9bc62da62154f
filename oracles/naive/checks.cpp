#include "oracles/naive/checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ops/text.h"

namespace opjury::naive {
namespace {

constexpr Wide kLargestSize = INT64_MAX;

std::string operands_text(const Call& call) {
  constexpr size_t kMostShown = 8;
  std::string text;
  for (const auto& [name, value] : call.attrs) text += name + "=" + attribute_text(value) + " ";
  for (size_t i = 0; i < std::min(call.inputs.size(), kMostShown); ++i) {
    text += spec_text(call.inputs[i]) + " ";
  }
  if (call.inputs.size() > kMostShown) text += "... ";
  return call.inputs.empty() ? text + "no inputs" : text.substr(0, text.size() - 1);
}

}  // namespace

int64_t Size::dimension() const {
  if (!known_) return kUnknown;
  if (value_ > kLargestSize) {
    throw InvalidCall("sizes are at most 2^63 - 1", fmt::format("one is {}", value_));
  }
  return static_cast<int64_t>(value_);
}

Size count_elements(const Dims& shape) {
  if (std::ranges::count(shape, kUnknown) > 0) return {};
  if (std::ranges::count(shape, 0) > 0) return 0;
  Size count = 1;
  for (int64_t size : shape) count = fitting(count * size);
  return count;
}

Checker::Checker(const Call& call, std::initializer_list<std::string_view> attribute_names)
    : call_(call) {
  for (const auto& [name, value] : call.attrs) {
    if (std::ranges::count(attribute_names, name) == 0) {
      throw MalformedCall("attributes are known",
                          fmt::format("{} has no attribute '{}'; {}", call.op, name,
                                      suggest(name, attribute_names)));
    }
  }
}

void Checker::reject(std::string_view rule) const {
  throw InvalidCall(rule, "got " + operands_text(call_));
}

void Checker::reject_form(std::string_view rule) const {
  throw MalformedCall(rule, "got " + operands_text(call_));
}

void Checker::inputs(size_t fewest, size_t most, DTypeSet dtypes, size_t alike) const {
  const std::vector<TensorSpec>& given = call_.inputs;
  if (given.size() < fewest || given.size() > most)
    reject_form("an operator gets its number of inputs");
  require(dtypes.contains(given[0].dtype), "the operator takes the dtype");
  for (size_t i = 0; i < std::min(given.size(), alike); ++i) {
    require(given[i].dtype == given[0].dtype, "inputs have one dtype");
  }
}

Dims Checker::shape_of_rank(size_t input, size_t rank, std::string_view rule) const {
  Dims shape = call_.inputs[input].shape.value_or(Dims(rank, kUnknown));
  require(shape.size() == rank, rule);
  return shape;
}

int64_t Checker::axis(int64_t given, size_t rank) const {
  const auto axes = static_cast<int64_t>(std::max<size_t>(rank, 1));
  for (int64_t candidate = 0; candidate < axes; ++candidate) {
    if (given == candidate || given == candidate - axes) return candidate;
  }
  reject("the axis is in range");
}

template <class T>
const T& Checker::get(std::string_view name) const {
  const auto found = call_.attrs.find(name);
  if (found == call_.attrs.end()) reject_form(fmt::format("{} is given", name));
  const T* value = std::get_if<T>(&found->second);
  if (value == nullptr) {
    const char* type = std::is_same_v<T, Dims>          ? "a list of integers"
                       : std::is_same_v<T, std::string> ? "a name"
                       : std::is_same_v<T, double>      ? "a number"
                                                        : "an integer";
    reject_form(fmt::format("{} is {}", name, type));
  }
  return *value;
}

bool Checker::flag(std::string_view name) const {
  if (!has(name)) return false;
  const Attribute& value = call_.attrs.find(name)->second;
  if (value == Attribute(true) || value == Attribute(int64_t{1})) return true;
  if (value == Attribute(false) || value == Attribute(int64_t{0})) return false;
  reject_form("a flag is true, false, 1 or 0");
}

int64_t Checker::integer(std::string_view name) const { return get<int64_t>(name); }

int64_t Checker::integer(std::string_view name, int64_t fallback) const {
  return has(name) ? integer(name) : fallback;
}

double Checker::number(std::string_view name, double fallback) const {
  if (!has(name)) return fallback;
  if (std::holds_alternative<int64_t>(call_.attrs.find(name)->second)) {
    return static_cast<double>(integer(name));
  }
  if (!std::isfinite(get<double>(name))) reject_form(fmt::format("{} is a number", name));
  return get<double>(name);
}

Dims Checker::list(std::string_view name) const { return get<Dims>(name); }

Dims Checker::list(std::string_view name, size_t length, int64_t fallback) const {
  Dims values = has(name) ? list(name) : Dims(length, fallback);
  if (values.size() != length) reject_form(fmt::format("{} has the right length", name));
  return values;
}

std::string Checker::choice(std::string_view name, std::initializer_list<std::string_view> choices,
                            bool required) const {
  if (!required && !has(name)) return std::string(*choices.begin());
  std::string value = lowercase(get<std::string>(name));
  if (std::ranges::count(choices, value) == 0) {
    throw MalformedCall(
        fmt::format("{} has a known value", name),
        fmt::format("got '{}'; {}", get<std::string>(name), suggest(value, choices)));
  }
  return value;
}

}  // namespace opjury::naive
