#include "ops/dtype.h"

#include <algorithm>

#include "ops/text.h"

namespace opjury {

static_assert(std::ranges::is_sorted(kAllDTypes) &&
              static_cast<size_t>(kAllDTypes.back()) + 1 == kAllDTypes.size());

std::string_view name_of(DType dtype) { return dtype_info(dtype).name; }

std::optional<DType> parse_dtype(std::string_view name) {
  const std::string lower = lowercase(name);
  for (const DTypeInfo& info : kDTypeTable) {
    if (lower == info.name || lower == info.full_name) return info.dtype;
  }
  return std::nullopt;
}

}  // namespace opjury
