#pragma once

#include <string>
#include <utility>

namespace opjury {

// One of a target's ways to run a call. The faults of one implementation are kept apart from
// another's, and those of its forms are not.
struct Variant {
  Variant() = default;
  Variant(std::string code, std::string way)
      : implementation(std::move(code)), form(std::move(way)) {}
  // From its name, as a target declares it or a file has it.
  Variant(std::string name) : form(std::move(name)) {
    if (const size_t end = form.find(kSeparator); end != std::string::npos && end > 0)
      *this = {form.substr(0, end), form.substr(end + kSeparator.size())};
  }
  Variant(const char* name) : Variant(std::string(name)) {}

  // "jit:avx2 on strided", or a form alone.
  std::string name() const {
    return implementation.empty() ? form : implementation + std::string(kSeparator) + form;
  }
  // What its faults belong to: its implementation, or the variant alone if it has none.
  const std::string& family() const { return implementation.empty() ? form : implementation; }
  bool is_named() const { return !implementation.empty() || !form.empty(); }
  bool operator==(const Variant&) const = default;

  static constexpr std::string_view kSeparator = " on ";
  std::string implementation;
  std::string form;
};

}  // namespace opjury
