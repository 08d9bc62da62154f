#include "oracles/naive/checks.h"

#include <fmt/format.h>

#include <algorithm>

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

void Checker::reject(std::string_view rule) const {
  throw InvalidCall(rule, "got " + operands_text(call));
}

void reject_form(const Call& call, std::string_view rule) {
  throw MalformedCall(rule, "got " + operands_text(call));
}

Dims Checker::shape_of_rank(size_t input, size_t rank, std::string_view rule) const {
  Dims shape = call.inputs[input].shape.value_or(Dims(rank, kUnknown));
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

bool Checker::flag(std::string_view name) const {
  const Attribute& value = attribute(name);
  return value == Attribute(true) || value == Attribute(int64_t{1});
}

double Checker::number(std::string_view name) const {
  const auto* real = std::get_if<double>(&attribute(name));
  return real != nullptr ? *real : static_cast<double>(integer(name));
}

Dims Checker::list(std::string_view name, size_t length) const {
  Dims values = has(name) ? list(name) : Dims(length, integer(name));
  if (values.size() != length) reject_form(call, fmt::format("{} has the right length", name));
  return values;
}

std::string Checker::choice(std::string_view name) const {
  return lowercase(std::get<std::string>(attribute(name)));
}

}  // namespace opjury::naive
