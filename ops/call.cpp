#include "ops/call.h"

#include <fmt/format.h>

#include <algorithm>

namespace opjury {

bool is_known(const TensorSpec& spec) {
  return spec.shape && std::ranges::find(*spec.shape, kUnknown) == spec.shape->end();
}

Dims strides_of(const TensorSpec& spec) {
  return spec.strides.empty() ? row_major_strides(spec.shape.value()) : spec.strides;
}

std::string spec_text(const TensorSpec& spec) {
  return fmt::format("{}{}", name_of(spec.dtype), spec.shape ? shape_text(*spec.shape) : "[...]");
}

std::string attribute_text(const Attribute& value) {
  return std::visit(
      [](const auto& held) -> std::string {
        if constexpr (std::is_same_v<decltype(held), const Dims&>) {
          return held.empty() ? "[]" : fmt::format("{}", fmt::join(held, ","));
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

}  // namespace opjury
