#include "harness/case/choices.h"

#include <algorithm>
#include <bit>
#include <cctype>

namespace opjury::harness {

int64_t Choices::edge_size(int64_t most) {
  if (chance(25)) return between(1, most);
  const int64_t width = int64_t{1} << between(2, std::bit_width(static_cast<uint64_t>(most)) - 1);
  const int64_t vectors = 2 * width <= most && chance(15) ? 3 : 2;  // 1.5 widths too, such as 48
  return width * vectors / 2 + between(-1, 1);
}

Dims Choices::shape(int64_t least_rank, int64_t most_rank, bool may_be_empty) {
  const int64_t highest = chance(6) ? most_rank + 3 : most_rank;
  const int64_t lowest = least_rank == 0 && chance(75) ? 1 : least_rank;
  Dims sizes(between(lowest, highest));
  if (sizes.empty()) return sizes;
  for (int64_t& size : sizes) size = between(1, sizes.size() > 4 ? 3 : 5);
  for (int percent : {50, 12}) {
    if (!chance(percent)) continue;
    const uint64_t axis = below(sizes.size());
    sizes[axis] = edge_size();
  }
  if (may_be_empty && chance(3)) sizes[below(sizes.size())] = 0;
  return sizes;
}

Dims Choices::permutation(int64_t count) {
  Dims order;
  for (int64_t next = 0; next < count; ++next) order.insert(order.end() - between(0, next), next);
  return order;
}

int64_t Choices::either_end(int64_t axis, int64_t rank) {
  return chance(35) ? axis - std::max<int64_t>(rank, 1) : axis;
}

int64_t Choices::axis_past(int64_t rank) {
  const int64_t axes = std::max<int64_t>(rank, 1);
  return chance(50) ? axes : -axes - 1;
}

void Choices::write_flag(Attributes& attrs, const char* name, bool value) {
  write(attrs, name, chance(25) ? Attribute(int64_t{value ? 1 : 0}) : Attribute(value), !value);
}

std::string Choices::spelling(std::string_view name) {
  std::string text(name);
  if (!chance(15)) return text;
  for (char& letter : text)
    letter = std::isupper(letter) != 0 ? std::tolower(letter) : std::toupper(letter);
  return text;
}

void Choices::write(Attributes& attrs, const char* name, Attribute value, bool is_default) {
  if (!is_default || chance(20)) attrs[name] = std::move(value);
}

}  // namespace opjury::harness
