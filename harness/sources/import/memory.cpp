#include "harness/sources/import/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "harness/case/case.h"
#include "ops/error.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

const Words& onednn_types() {
  static const Words kTypes = {"f32",  "f64", "f16",     "bf16",    "s64",     "s32",
                               "s8",   "u8",  "f8_e5m2", "f8_e4m3", "f4_e2m1", "f4_e3m0",
                               "e8m0", "s4",  "u4",      "s16",     "u16"};
  return kTypes;
}

// A tag such as nhwc or hwigo, with a for the first logical axis, b for the second, and so on.
std::string in_letters(std::string tag) {
  if (tag.find_first_of("no") == std::string::npos) return tag;
  std::string logical = "tngoicdhw";
  std::erase_if(logical, [&](char axis) { return tag.find(axis) == std::string::npos; });
  if (logical.size() != tag.size()) return tag;
  for (char& axis : tag) axis = static_cast<char>('a' + logical.find(axis));
  return tag;
}

// Outermost first. An x stands for the axes that the tag does not name, and a y for the same with
// the last two axes of all swapped. Nothing for a tag of too few axes.
std::optional<Dims> order_of(const std::string& tag, int64_t rank) {
  const std::string letters = in_letters(lowercase(tag));
  const int64_t named = std::ranges::count_if(letters, [](char axis) { return axis < 'x'; });
  std::string sorted = letters;
  std::ranges::sort(sorted);
  std::string wanted(named, ' ');
  std::iota(wanted.begin(), wanted.end(), 'a');
  if (sorted != wanted && sorted != wanted + 'x' && sorted != wanted + 'y')
    throw BadInput(fmt::format("'{:.60}' is no format tag, such as abx, acdb or nhwc", tag));

  Dims order;
  for (char letter : letters) {
    const int64_t first = letter < 'x' ? letter - 'a' : named;
    const int64_t end = letter < 'x' ? std::min(first + 1, rank) : rank;
    for (int64_t axis = first; axis < end; ++axis) order.push_back(axis);
  }
  if (std::ssize(order) != rank) return std::nullopt;
  if (sorted.ends_with('y') && rank >= 2) std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

}  // namespace

DType Memory::dtype() const {
  if (const auto known = parse_dtype(type.starts_with('s') ? "i" + type.substr(1) : type))
    return *known;
  if (is_one_of(type, onednn_types())) throw Unsupported("there is no dtype " + type);
  throw BadInput(
      fmt::format("unknown data type '{:.60}'; {}", type, suggest(type, onednn_types())));
}

bool Memory::is_blocked() const { return tag.find_first_of("0123456789") != std::string::npos; }

std::optional<Dims> Memory::strides_for(const Dims& shape) const {
  if (is_blocked()) return std::nullopt;
  if (!strides.empty()) {
    Dims given = sizes_in("strides", strides);
    if (given.size() != shape.size())
      throw BadInput(fmt::format("the strides {} do not suit {}", strides, shape_text(shape)));
    return given;
  }
  if (is_one_of(lowercase(tag), {"any", "undef", "", "*"})) return std::nullopt;
  const std::optional<Dims> order = order_of(tag, std::ssize(shape));
  return order ? std::optional(strides_in_order(shape, *order)) : std::nullopt;
}

Words types_in_configuration(std::string_view configuration) {
  Words types;
  for (std::string_view rest = configuration; !rest.empty() && !rest.starts_with('_');) {
    const auto type = std::ranges::find_if(
        onednn_types(), [&](std::string_view name) { return rest.starts_with(name); });
    types.push_back(type != onednn_types().end() ? *type : rest);
    rest.remove_prefix(types.back().size());
  }
  return types.empty() ? Words{configuration} : types;
}

}  // namespace opjury::harness
