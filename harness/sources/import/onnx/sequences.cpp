// Exporters write a split into a varying number of parts as a sequence of tensors.

#include <algorithm>

#include "harness/sources/import/onnx/node.h"
#include "ops/error.h"

namespace opjury::onnx_import {
namespace {

constexpr int64_t kLongestSequence = 4096;

Value sequence_of(std::vector<Value> items) {
  return {.items = std::make_shared<const std::vector<Value>>(std::move(items))};
}

std::vector<Value> items_of(const Node& node) {
  if (!node.input(0).items) throw UnknownShape("a sequence is unknown");
  return *node.input(0).items;
}

Value split_to_sequence(const Node& node) {
  const Dims& shape = node.sizes(0);
  const int64_t axis = from_front(node.integer("axis", 0), shape.size());
  Dims lengths = node.integers("split", 1);
  if (!node.has_input(1) || node.sizes(1).empty()) {
    const int64_t step = lengths.empty() ? 1 : lengths[0];
    if (step < 1 || shape[axis] / step > kLongestSequence)
      throw Unsupported("it has too many parts");
    lengths.assign(shape[axis] / step, step);
    if (shape[axis] % step != 0) lengths.push_back(shape[axis] % step);
  }
  std::vector<Value> items;
  for (int64_t length : lengths) {
    Dims part = shape;
    part[axis] = std::max(length, kUnknown);
    if (!node.has_input(1) && node.integer("keepdims", 1) == 0) part.erase(part.begin() + axis);
    items.push_back({node.input(0).type, part});
  }
  return sequence_of(items);
}

Value concat_from_sequence(const Node& node) {
  const std::vector<Value> items = items_of(node);
  if (!std::ranges::all_of(items, &Value::has_sizes)) throw UnknownShape("an item is unknown");
  Dims shape = *items.at(0).shape;
  const bool stacks = node.integer("new_axis", 0) != 0;
  const int64_t axis = from_front(node.integer("axis", 0), shape.size() + (stacks ? 1 : 0));
  if (stacks) shape.insert(shape.begin() + axis, std::ssize(items));
  for (size_t i = 1; !stacks && i < items.size(); ++i) {
    if (__builtin_add_overflow(shape[axis], items[i].shape->at(axis), &shape[axis]))
      throw Unsupported("a size overflows");
  }
  return {items[0].type, shape};
}

Value sequence_insert(const Node& node) {
  std::vector<Value> items = items_of(node);
  if (std::ssize(items) >= kLongestSequence) throw Unsupported("it has too many parts");
  const bool appends = !node.has_input(2) || node.scalar(2) == std::ssize(items);
  items.insert(appends ? items.end() : items.begin() + from_front(node.scalar(2), items.size()),
               node.input(1));
  return sequence_of(items);
}

}  // namespace

std::optional<Value> sequence_output(const Node& node) {
  if (node.is({"SequenceEmpty", "SequenceConstruct"})) {
    std::vector<Value> items(node.inputs.size());
    for (size_t i = 0; i < items.size(); ++i) items[i] = node.input(i);
    return sequence_of(items);
  }
  if (node.op == "SplitToSequence") return split_to_sequence(node);
  if (node.op == "ConcatFromSequence") return concat_from_sequence(node);
  if (node.op == "SequenceInsert") return sequence_insert(node);
  if (!node.is({"SequenceAt", "SequenceLength"})) return std::nullopt;
  const std::vector<Value> items = items_of(node);
  if (node.op == "SequenceLength")
    return Value{onnx::TensorProto::INT64, Dims{}, Numbers(1, items.size())};
  // In a loop the position varies, and need not be known where all items are alike.
  const auto is_like_first = [&](const Value& item) { return item.shape == items[0].shape; };
  if (!node.input(1).integers() && std::ranges::all_of(items, is_like_first))
    return Value{items.at(0).type, items[0].shape};
  return items[from_front(node.scalar(1), items.size())];
}

}  // namespace opjury::onnx_import
