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
constexpr std::string_view kForWeights = " for weights";

}  // namespace

Variant Method::variant() const {
  std::string text = (saturates ? kSaturating : "") + implementation;
  if (namesakes > 0) text += fmt::format("{}{}", kBeforeNumber, namesakes + 1);
  if (for_weights) text += kForWeights;
  return {text, std::string(kFormNames.at(static_cast<size_t>(form)))};
}

std::optional<Method> Method::of(const Variant& variant) {
  std::string_view code = variant.implementation;
  const auto* form = std::ranges::find(kFormNames, variant.form);
  if (form == kFormNames.end()) return std::nullopt;
  Method method{.form = static_cast<Form>(form - kFormNames.begin()),
                .for_weights = code.ends_with(kForWeights),
                .saturates = code.starts_with(kSaturating)};
  if (method.for_weights) code.remove_suffix(kForWeights.size());
  if (code.starts_with(kSaturating)) code.remove_prefix(std::string_view(kSaturating).size());
  int number = 1;
  if (const size_t end = code.rfind(kBeforeNumber); end != std::string_view::npos) {
    std::from_chars(code.data() + end + kBeforeNumber.size(), code.data() + code.size(), number);
    code = code.substr(0, end);
  }
  method.implementation = code;
  method.namesakes = number - 1LL;
  return method;
}

}  // namespace opjury::onednn
