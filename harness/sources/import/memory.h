#pragma once

// A tensor's data type and layout, in oneDNN's words.

#include <optional>
#include <string>

#include "harness/sources/import/words.h"
#include "ops/dtype.h"

namespace opjury::harness {

struct Memory {
  std::string type = "f32";
  // "acdb", "nhwc", "axb", "aBcd16b" or "any"
  std::string tag = "any";
  // "12x1x4". They override the tag.
  std::string strides{};

  // Throws Unsupported for a type that only oneDNN has, and BadInput for any other name.
  DType dtype() const;
  // Nothing where the layout is blocked, or the library's to choose.
  std::optional<Dims> strides_for(const Dims& shape) const;
  bool is_blocked() const;
};

// The data types that a configuration such as "u8s8f32" or "f32_wino" names.
Words types_in_configuration(std::string_view configuration);

}  // namespace opjury::harness
