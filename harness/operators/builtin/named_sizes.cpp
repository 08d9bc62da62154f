#include "harness/operators/builtin/named_sizes.h"

#include "harness/operators/builtin/derived.h"
#include "harness/operators/calls.h"
#include "ops/text.h"

namespace opjury::harness {

int64_t NamedSize::value() const {
  int64_t product = 1;
  for (const Extent& factor : factors) product *= factor.value;
  return product;
}

std::vector<NamedSize> named_sizes(const Case& test) {
  const Operator& op = operator_of(test);
  const std::vector<Extent> extents = extents_of(test);
  std::vector<NamedSize> sizes;
  for (const Extent& extent : extents) {
    sizes.push_back({lowercase(extent.role.name), {extent}});
    if (!op.spatial && extent.role.name != kPlainSize.name)
      sizes.push_back({std::string(kPlainSize.name), {extent}});
  }
  if (op.check) return sizes;
  const auto extent_named = [&](std::string_view role) {
    return *std::ranges::find(extents, role, [](const Extent& extent) { return extent.role.name; });
  };
  const auto is_form_of = [&](const std::string& base) {
    return forward_name(op) == base || op.name() == "qlinear_" + base;
  };
  if (is_form_of("matmul") || is_form_of("gemm"))
    sizes.push_back({"n", {extent_named(kPlainSize.name)}});
  if (is_form_of("softmax")) sizes.push_back({"axis_size", {extent_named(kPlainSize.name)}});
  if (is_form_of("attention")) {
    Extent depth = extent_named("D");
    depth.value = test.shape(2)[3];
    depth.sites = {Site::size(2, 3)};
    sizes.push_back({"value_depth", {depth}});
    sizes.push_back({"h", {extent_named("Hkv"), extent_named("group")}});
  }
  return sizes;
}

}  // namespace opjury::harness
