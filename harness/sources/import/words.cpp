#include "harness/sources/import/words.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "harness/case/case.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

template <class T>
bool read_number(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

Words split(std::string_view text, char separator) {
  Words pieces;
  for (size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = text.find(separator, start);
    pieces.push_back(text.substr(start, end - start));
  }
  return pieces;
}

Words lines_in(std::string_view text) {
  Words lines;
  for (std::string_view line : split(text, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    for (std::string_view part : split(line, '\r')) lines.push_back(part);
  }
  return lines;
}

bool is_one_of(std::string_view word, const Words& words) {
  return std::ranges::count(words, word) > 0;
}

void require_one_of(std::string_view what, std::string_view word, const Words& known) {
  if (!is_one_of(word, known))
    throw BadInput(fmt::format("unknown {} '{:.60}'; {}", what, word, suggest(word, known)));
}

int64_t whole_number(std::string_view what, std::string_view text, int64_t least) {
  int64_t number = 0;
  if (!read_number(text, number))
    throw BadInput(fmt::format("{}: expected a whole number, got '{:.60}'", what, text));
  if (number < least)
    throw BadInput(fmt::format("{}: expected at least {}, got {}", what, least, number));
  return number;
}

double real_number(std::string_view what, std::string_view text) {
  double number = 0;
  if (!read_number(text, number) || !std::isfinite(number))
    throw BadInput(fmt::format("{}: expected a number, got '{:.60}'", what, text));
  return number;
}

Dims sizes_in(std::string_view what, std::string_view text) {
  Dims sizes;
  for (std::string_view size : split(text, 'x')) sizes.push_back(whole_number(what, size));
  if (std::ssize(sizes) > kMaxRank) {
    throw BadInput(
        fmt::format("{}: the rank is {}, and the limit is {}", what, sizes.size(), kMaxRank));
  }
  return sizes;
}

}  // namespace opjury::harness
