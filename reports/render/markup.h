#pragma once

// Building HTML and XML so that text cannot become markup by mistake.

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace opjury::reports::render {

// Valid UTF-8 that XML 1.0 admits: control characters but tabs and line ends are spelled out.
std::string legible(std::string_view text);

// Legible, and without its middle if it has more than about `most_bytes`.
std::string abridged(std::string_view text, size_t most_bytes);

struct Markup {
  std::string text;

  bool empty() const { return text.empty(); }
  Markup& operator+=(const Markup& more) {
    text += more.text;
    return *this;
  }
};

// Safe in an element, and in an attribute between double quotes.
std::string escaped(std::string_view text);
inline std::string_view escaped(const Markup& ready) { return ready.text; }
template <class Number>
Number escaped(Number number) requires std::is_arithmetic_v<Number> {
  return number;
}

// As fmt::format, with every argument that is not Markup escaped.
template <class... Arguments>
Markup markup(fmt::format_string<decltype(escaped(std::declval<const Arguments&>()))...> pattern,
              const Arguments&... arguments) {
  return {fmt::format(pattern, escaped(arguments)...)};
}

}  // namespace opjury::reports::render
