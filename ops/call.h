#pragma once

// An operator call without its data: all that shape inference sees.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ops/dtype.h"
#include "ops/layout.h"

namespace opjury {

using Attribute = std::variant<bool, int64_t, double, std::string, Dims>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct TensorSpec {
  DType dtype = DType::f32;
  // Nothing for an unknown rank. A size may be kUnknown.
  std::optional<Dims> shape{};
  // Empty means dense row-major in an input, and not known in an inferred output.
  Dims strides{};

  bool operator==(const TensorSpec&) const = default;
};

struct Call {
  std::string op;
  Attributes attrs{};
  std::vector<TensorSpec> inputs{};
};

// Whether the rank and every size are known.
bool is_known(const TensorSpec& spec);

// The strides of a known spec, with the default filled in.
Dims strides_of(const TensorSpec& spec);

// "f32[2,?,3]"
std::string spec_text(const TensorSpec& spec);

// "2,2", "true" or "SAME_UPPER"
std::string attribute_text(const Attribute& value);

}  // namespace opjury
