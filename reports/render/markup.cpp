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
  // At the ends of lines where one is near, and never inside a character.
  size_t start = most_bytes / 2;
  size_t end = whole.size() - start;
  const size_t near = most_bytes / 4;
  if (const size_t line = whole.rfind('\n', start); line < start && line >= near) start = line + 1;
  if (const size_t line = whole.find('\n', end); line < end + near) end = line;
  while ((whole[start] & 0xC0) == 0x80) --start;
  while ((whole[end] & 0xC0) == 0x80) ++end;
  const std::string note = fmt::format(" [{} bytes left out] ", grouped(end - start));
  return whole.replace(start, end - start, note);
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
