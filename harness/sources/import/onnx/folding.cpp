// Exporters compute a Reshape's shape or a Pad's pads with chains of ordinary nodes. This runs
// them. The outputs' shapes are known by now, so most nodes only say where each element comes from.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "harness/sources/import/onnx/node.h"
#include "oracles/values.h"

namespace opjury::onnx_import {
namespace {

Number element_at(const Value& value, const Dims& index) {
  const Dims& shape = *value.shape;
  // Broadcasting aligns the last axes.
  const size_t skipped = index.size() - shape.size();
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    offset = offset * shape[axis] + (shape[axis] == 1 ? 0 : index.at(skipped + axis));
  return value.numbers.value().at(offset);
}

// Nothing for another operator.
std::optional<Number> arithmetic(const Node& node, const Numbers& x) {
  const Number a = x.front();
  const Number b = x.back();
  if (node.is({"Identity", "Cast", "Expand"})) return a;
  if (node.op == "Where") return std::isnan(a) ? a : a != 0 ? x.at(1) : b;
  if (std::isnan(a) || std::isnan(b)) return NAN;
  const Number remainder = std::fmod(a, b);
  const bool takes_divisor_sign = node.integer("fmod", 0) == 0 && remainder * b < 0;
  const std::map<std::string_view, Number> results = {
      {"Add", a + b},
      {"Sub", a - b},
      {"Mul", a * b},
      {"Div", a / b},
      {"Mod", takes_divisor_sign ? remainder + b : remainder},
      {"Pow", std::pow(a, b)},
      {"Min", std::ranges::min(x)},
      {"Max", std::ranges::max(x)},
      {"Sum", std::accumulate(x.begin(), x.end(), Number{0})},
      {"Relu", std::max<Number>(a, 0)},
      {"Sign", (a > 0) - (a < 0)},
      {"Exp", std::exp(a)},
      {"Log", std::log(a)},
      {"Xor", (a != 0) != (b != 0)},
      {"Neg", -a},
      {"Abs", std::abs(a)},
      {"Floor", std::floor(a)},
      {"Ceil", std::ceil(a)},
      {"Round", std::nearbyint(a)},
      {"Sqrt", std::sqrt(a)},
      {"Reciprocal", 1 / a},
      {"Equal", a == b},
      {"Less", a < b},
      {"LessOrEqual", a <= b},
      {"Greater", a > b},
      {"GreaterOrEqual", a >= b},
      {"Not", a == 0},
      {"And", a != 0 && b != 0},
      {"Or", a != 0 || b != 0}};
  return results.contains(node.op) ? std::optional(results.at(node.op)) : std::nullopt;
}

Number elementwise_element(const Node& node, const Dims& index) {
  Numbers operands;
  for (size_t i = 0; i < (node.op == "Expand" ? 1 : node.inputs.size()); ++i)
    operands.push_back(element_at(node.input(i), index));
  return operands.empty() ? NAN : arithmetic(node, operands).value_or(NAN);
}

Number shape_element(const Node& node, const Dims& index) {
  const Dims& shape = node.input(0).shape.value();
  const int64_t start = node.integer("start", 0);
  const int64_t size =
      shape.at(std::max<int64_t>(start < 0 ? start + std::ssize(shape) : start, 0) + index.at(0));
  return size == kUnknown ? NAN : static_cast<Number>(size);
}

Number concat_element(const Node& node, Dims index) {
  const int64_t axis = from_front(node.integer("axis", 0), index.size());
  size_t input = 0;
  while (index[axis] >= node.sizes(input).at(axis)) index[axis] -= node.sizes(input++)[axis];
  return node.input(input).numbers ? element_at(node.input(input), index) : NAN;
}

Number gather_element(const Node& node, Dims index) {
  const int64_t axis = from_front(node.integer("axis", 0), node.sizes(0).size());
  const auto first = index.begin() + axis;
  const auto last = first + std::ssize(node.sizes(1));
  const Number chosen = element_at(node.input(1), Dims(first, last));
  if (!node.input(1).integers()) return NAN;
  index.insert(index.erase(first, last),
               from_front(static_cast<int64_t>(chosen), node.sizes(0)[axis]));
  return element_at(node.input(0), index);
}

Number slice_element(const Node& node, Dims index) {
  const Dims starts = node.integers("starts", 1);
  const Dims axes = node.integers("axes", 3);
  const Dims steps = node.integers("steps", 4);
  for (size_t i = 0; i < starts.size(); ++i) {
    const int64_t axis = from_front(axes.empty() ? i : axes.at(i), index.size());
    const int64_t size = node.sizes(0)[axis];
    const int64_t start = std::clamp<int64_t>(starts[i] + (starts[i] < 0 ? size : 0), 0, size - 1);
    index[axis] = start + index[axis] * (steps.empty() ? 1 : steps.at(i));
  }
  return element_at(node.input(0), index);
}

Number transposed_element(const Node& node, const Dims& index) {
  const Dims order = node.integers("perm");
  Dims source(index.rbegin(), index.rend());
  for (size_t i = 0; i < order.size(); ++i) source.at(order[i]) = index.at(i);
  return element_at(node.input(0), source);
}

Number clipped_element(const Node& node, const Dims& index) {
  const auto bound = [&](const char* name, size_t input, Number none) -> Number {
    if (node.has_input(input)) return node.input(input).numbers.value().at(0);
    return node.attributes.contains(name) ? node.attribute(name).f() : none;
  };
  const Number least = bound("min", 1, -INFINITY);
  const Number most = bound("max", 2, INFINITY);
  if (std::isnan(least) || std::isnan(most)) return NAN;
  return std::min(std::max(element_at(node.input(0), index), least), most);
}

Number tiled_element(const Node& node, Dims index) {
  for (size_t axis = 0; axis < index.size(); ++axis)
    index[axis] %= std::max<int64_t>(node.sizes(0).at(axis), 1);
  return element_at(node.input(0), index);
}

// Of a list, such as a shape with one size replaced.
Number scattered_element(const Node& node, int64_t position) {
  const std::string reduction = node.attribute("reduction").s();
  if (node.sizes(0).size() != 1 || (!reduction.empty() && reduction != "none")) return NAN;
  Number element = node.input(0).numbers.value().at(position);
  const Dims places = node.integers("indices", 1);
  for (size_t i = 0; i < places.size(); ++i) {
    if (from_front(places[i], node.sizes(0)[0]) == position)
      element = node.input(2).numbers.value().at(i);
  }
  return element;
}

// Of a reduction to one element.
Number reduced_element(const Node& node) {
  const Numbers& x = node.input(0).numbers.value();
  if (node.op == "ReduceProd")
    return std::accumulate(x.begin(), x.end(), Number{1}, std::multiplies());
  if (node.op == "ReduceSum") return std::accumulate(x.begin(), x.end(), Number{0});
  if (x.empty() || !node.input(0).integers()) return NAN;
  return node.op == "ReduceMax" ? std::ranges::max(x) : std::ranges::min(x);
}

Number running_sum(const Node& node, Dims index) {
  if (node.integer("exclusive", 0) != 0 || node.integer("reverse", 0) != 0) return NAN;
  Number sum = 0;
  for (int64_t& at = index[from_front(node.scalar(1), index.size())]; at >= 0; --at)
    sum += element_at(node.input(0), index);
  return sum;
}

Number folded_element(const Node& node, const Dims& shape, const Dims& index, int64_t position) {
  const auto first_of = [&](size_t input) { return node.input(input).numbers.value().at(0); };
  if (node.is({"Reshape", "Flatten", "Squeeze", "Unsqueeze", "CastLike"}))
    return node.input(0).numbers.value().at(position);
  if (node.op == "Shape") return shape_element(node, index);
  if (node.op == "Size") return element_count(node.sizes(0));
  if (node.op == "Concat") return concat_element(node, index);
  if (node.op == "Gather") return gather_element(node, index);
  if (node.op == "Slice") return slice_element(node, index);
  if (node.op == "Transpose") return transposed_element(node, index);
  if (node.op == "Range") return first_of(0) + position * first_of(2);
  if (node.op == "ConstantOfShape") {
    const bool has_value = node.attributes.contains("value");
    return has_value ? value_of(node.attribute("value").t(), "").numbers.value().at(0) : 0;
  }
  if (node.op == "Clip") return clipped_element(node, index);
  if (node.op == "Tile") return tiled_element(node, index);
  if (node.op == "CumSum") return running_sum(node, index);
  if (node.is({"ScatterND", "ScatterElements"})) return scattered_element(node, position);
  if (node.is({"ReduceProd", "ReduceSum", "ReduceMax", "ReduceMin"}))
    return element_count(shape) == 1 ? reduced_element(node) : NAN;
  return elementwise_element(node, index);
}

Number stored_as(const Value& output, Number number) {
  if (std::isnan(number) || output.type == onnx::TensorProto::DOUBLE) return number;
  if (output.type == onnx::TensorProto::BOOL) return number != 0 ? 1 : 0;
  return output.is_real() ? static_cast<float>(number) : std::trunc(number);
}

}  // namespace

void fold(const Node& node, std::vector<Value>& outputs) {
  const bool has_numbers = std::ranges::any_of(
      node.inputs, [](const std::optional<Value>& input) { return input && input->numbers; });
  if (!node.domain.empty() || node.op.starts_with("Sequence") ||
      !(has_numbers || node.is({"Shape", "Size"})))
    return;
  int64_t split_start = 0;
  for (Value& output : outputs) {
    if (!output.is_small()) return;
    const int64_t axis =
        node.op == "Split" ? from_front(node.integer("axis", 0), output.shape->size()) : -1;
    Numbers numbers;
    for (int64_t position = 0; position < element_count(*output.shape); ++position) {
      Dims index = unravel(position, *output.shape);
      if (axis >= 0) index[axis] += split_start;
      numbers.push_back(
          stored_as(output, axis >= 0 ? element_at(node.input(0), index)
                                      : folded_element(node, *output.shape, index, position)));
    }
    if (axis >= 0) split_start += output.shape->at(axis);
    output.numbers = std::move(numbers);
  }
}

}  // namespace opjury::onnx_import
