#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "oracles/onednn/onednn.h"

namespace opjury::onednn {
namespace {

constexpr std::array<std::string_view, 8> kFormNames = {
    "oracle", "strided", "plain", "reordered", "winograd", "packed", "blocked8", "blocked16"};
constexpr std::string_view kBeforeNumber = " #";

}  // namespace

Variant Method::variant() const {
  std::string text = implementation;
  if (namesakes > 0) text += fmt::format("{}{}", kBeforeNumber, namesakes + 1);
  return {text, std::string(kFormNames.at(static_cast<size_t>(form)))};
}

std::optional<Method> Method::of(const Variant& variant) {
  std::string_view code = variant.implementation;
  const auto* form = std::ranges::find(kFormNames, variant.form);
  if (form == kFormNames.end()) return std::nullopt;
  int number = 1;
  if (const size_t end = code.rfind(kBeforeNumber); end != std::string_view::npos) {
    std::from_chars(code.data() + end + kBeforeNumber.size(), code.data() + code.size(), number);
    code = code.substr(0, end);
  }
  return Method{static_cast<Form>(form - kFormNames.begin()), std::string(code), number - 1LL};
}

}  // namespace opjury::onednn
