#include "ops/dtype.h"

#include "ops/text.h"

namespace opjury {
namespace {

struct DTypeNames {
  std::string_view brief;
  std::string_view full;
};

constexpr std::array<DTypeNames, kAllDTypes.size()> kDTypeNames = {{{"f64", "float64"},
                                                                    {"f32", "float32"},
                                                                    {"f16", "float16"},
                                                                    {"bf16", "bfloat16"},
                                                                    {"i64", "int64"},
                                                                    {"i32", "int32"},
                                                                    {"i8", "int8"},
                                                                    {"u8", "uint8"},
                                                                    {"c64", "complex64"},
                                                                    {"c128", "complex128"}}};

}  // namespace

std::string_view name_of(DType dtype) { return kDTypeNames.at(static_cast<size_t>(dtype)).brief; }

std::optional<DType> parse_dtype(std::string_view name) {
  const std::string lower = lowercase(name);
  for (DType dtype : kAllDTypes) {
    const DTypeNames& names = kDTypeNames.at(static_cast<size_t>(dtype));
    if (lower == names.brief || lower == names.full) return dtype;
  }
  return std::nullopt;
}

}  // namespace opjury
