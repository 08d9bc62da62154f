#include "reports/render/markup.h"

#include <nlohmann/json.hpp>

#include "reports/json.h"
#include "reports/terminal.h"

namespace opjury::reports::render {

std::string legible(std::string_view text) {
  std::string result;
  for (char letter : Json::parse(compact_text(text)).get<std::string>()) {
    if (letter == '\n' || letter == '\t') {
      result += letter;
    } else {
      result += printable({&letter, 1});
    }
    if (result.ends_with("\uFFFE") || result.ends_with("\uFFFF"))
      result.replace(result.size() - 3, 3, "\uFFFD");
  }
  return result;
}

std::string abridged(std::string_view text, size_t most_bytes) {
  std::string whole = legible(text);
  if (whole.size() <= most_bytes) return whole;
  const auto character_start = [&](size_t place) {
    while ((whole[place] & 0xC0) == 0x80) --place;
    return place;
  };
  const size_t start = character_start(most_bytes / 2);
  const size_t length = character_start(whole.size() - most_bytes / 2) - start;
  return whole.replace(start, length, fmt::format(" [{} bytes left out] ", grouped(length)));
}

std::string escaped(std::string_view text) {
  std::string result;
  for (char letter : legible(text)) {
    switch (letter) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      default: result += letter;
    }
  }
  return result;
}

}  // namespace opjury::reports::render
