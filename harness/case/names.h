#pragma once

// Names as a file, a flag or a target gives them.

#include <fmt/core.h>

#include <algorithm>

#include "harness/case/case.h"
#include "ops/text.h"

namespace opjury::harness {

// Where `name` is among `names`, in any letter case. Throws BadInput that calls it a `what`.
inline size_t position_of(std::string_view what, const std::string& name,
                          std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lowercase(name));
  if (found == names.end())
    throw BadInput(fmt::format("unknown {} '{}'; {}", what, name, suggest(name, names)));
  return found - names.begin();
}

// Throws BadInput for a name that is no dtype.
inline DType dtype_named(const std::string& name) {
  if (const std::optional<DType> dtype = parse_dtype(name)) return *dtype;
  const bool is_spelled_out = name.size() > std::string_view("bf16").size();
  std::vector<std::string_view> names;
  for (const DTypeInfo& info : kDTypeTable)
    names.push_back(is_spelled_out ? info.full_name : info.name);
  throw BadInput(fmt::format("unknown dtype '{:.100}'; {}", name, suggest(name, names)));
}

}  // namespace opjury::harness
