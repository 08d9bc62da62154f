#include "harness/sources/import/onnx/node.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ops/error.h"

namespace opjury::onnx_import {

bool Node::is(std::initializer_list<std::string_view> ops) const {
  return std::ranges::count(ops, op) > 0;
}

const Value& Node::input(size_t index) const {
  if (!has_input(index)) throw Unsupported("an input is missing");
  return *inputs[index];
}

const Dims& Node::sizes(size_t index) const {
  if (!input(index).has_sizes()) throw UnknownShape("an input's shape is unknown");
  return *input(index).shape;
}

Dims Node::integers(const std::string& name, size_t index) const {
  if (!has_input(index)) return {attribute(name).ints().begin(), attribute(name).ints().end()};
  if (const std::optional<Dims> known = input(index).integers()) return *known;
  throw UnknownShape("'" + name + "' is only known at run time");
}

int64_t Node::scalar(size_t index) const {
  const Dims known = input(index).integers().value_or(Dims{});
  if (known.size() != 1) throw UnknownShape("a size is only known at run time");
  return known[0];
}

const onnx::AttributeProto& Node::attribute(const std::string& name) const {
  return attributes.contains(name) ? *attributes.at(name)
                                   : onnx::AttributeProto::default_instance();
}

int64_t Node::integer(const std::string& name, int64_t fallback) const {
  return attributes.contains(name) ? attribute(name).i() : fallback;
}

double Node::real(const std::string& name, double fallback) const {
  if (!attributes.contains(name)) return fallback;
  if (!std::isfinite(attribute(name).f())) throw Unsupported("'" + name + "' is not finite");
  return std::stod(fmt::format("{}", attribute(name).f()));
}

Dims Node::full_pads() const {
  Dims given = integers("pads", 1);
  const size_t rank = sizes(0).size();
  const Dims axes = integers("axes", 3);
  if (given.size() != 2 * (has_input(3) ? axes.size() : rank))
    throw Unsupported("its pads do not suit its axes");
  if (!has_input(3)) return given;
  Dims pads(2 * rank);
  for (size_t i = 0; i < axes.size(); ++i) {
    pads[from_front(axes[i], rank)] = given[i];
    pads[from_front(axes[i], rank) + rank] = given[i + axes.size()];
  }
  return pads;
}

int64_t from_front(int64_t axis, size_t rank) {
  if (axis < 0) axis += static_cast<int64_t>(rank);
  if (axis < 0 || axis >= static_cast<int64_t>(rank)) throw Unsupported("an axis is out of range");
  return axis;
}

int64_t quotient(int64_t size, int64_t divisor) {
  if (divisor < 1) throw Unsupported("a divisor is not positive");
  return size / divisor;
}

int64_t product(int64_t first, int64_t second) {
  if (const std::optional<int64_t> size = checked_element_count({first, second})) return *size;
  throw Unsupported("a size overflows");
}

int64_t sum(int64_t first, int64_t second) {
  if (__builtin_add_overflow(first, second, &first)) throw Unsupported("a size overflows");
  return first;
}

Dims with_size(Dims shape, int64_t axis, int64_t size) {
  shape[from_front(axis, shape.size())] = size;
  return shape;
}

}  // namespace opjury::onnx_import
