#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "oracles/onednn/onednn.h"

namespace opjury::onednn {
namespace {

constexpr std::array<std::string_view, 8> kFormNames = {
    "oracle", "strided", "plain", "reordered", "winograd", "packed", "blocked8", "blocked16"};
constexpr std::string_view kBeforeForm = " on ";
constexpr std::string_view kBeforeNumber = " #";

}  // namespace

std::string Variant::name() const {
  std::string text = implementation;
  if (namesakes > 0) text += fmt::format("{}{}", kBeforeNumber, namesakes + 1);
  if (!text.empty()) text += kBeforeForm;
  return text += kFormNames.at(static_cast<size_t>(form));
}

std::optional<Variant> Variant::from_name(std::string_view name) {
  std::string_view code;
  if (const size_t end = name.rfind(kBeforeForm); end != std::string_view::npos) {
    code = name.substr(0, end);
    name.remove_prefix(end + kBeforeForm.size());
  }
  const auto* form = std::ranges::find(kFormNames, name);
  if (form == kFormNames.end()) return std::nullopt;
  int number = 1;
  if (const size_t end = code.rfind(kBeforeNumber); end != std::string_view::npos) {
    std::from_chars(code.data() + end + kBeforeNumber.size(), code.data() + code.size(), number);
    code = code.substr(0, end);
  }
  return Variant{static_cast<Form>(form - kFormNames.begin()), std::string(code), number - 1LL};
}

}  // namespace opjury::onednn
