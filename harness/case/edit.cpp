#include "harness/case/edit.h"

#include <algorithm>
#include <utility>

#include "harness/case/aliasing.h"

namespace opjury::harness {
namespace {

Values resized_values(const Values& values, int64_t axis, int64_t size, Keep keep) {
  Dims shape = values.shape;
  const int64_t old_size = std::exchange(shape[axis], size);
  Values resized(values.dtype, shape);
  if (values.size() == 0 || resized.size() == 0) return resized;
  const int64_t inner = row_major_strides(shape)[axis];
  const int64_t skipped = keep == Keep::tail ? std::max<int64_t>(0, old_size - size) : 0;
  for (int64_t i = 0; i < resized.size(); ++i) {
    const int64_t position = (i / inner % size + skipped) % old_size;
    resized.copy_element(i, values, (i / inner / size * old_size + position) * inner + i % inner);
  }
  return resized;
}

// Strides for an output that has changed shape, and perhaps gained or lost an axis.
Dims refit_strides(Dims shape, Dims strides, const Dims& new_shape) {
  while (shape.size() != new_shape.size()) {
    const auto axis = std::min<int64_t>(std::ranges::mismatch(shape, new_shape).in1 - shape.begin(),
                                        std::ssize(shape));
    if (shape.size() > new_shape.size()) {
      Input buffer{{DType::f32, shape, strides}};
      drop_axis(buffer, axis);
      shape = *buffer.spec.shape;
      strides = buffer.spec.strides;
    } else {
      strides.insert(strides.begin() + axis, checked_span(shape, strides).value_or(1));
      shape.insert(shape.begin() + axis, 1);
    }
  }
  return restride(shape, strides, new_shape);
}

uint32_t bits_below(int64_t axis) { return (1U << axis) - 1; }

}  // namespace

Dims restride(const Dims& shape, const Dims& strides, const Dims& new_shape) {
  Dims order = axis_order(strides);
  std::ranges::stable_sort(order, {},
                           [&](int64_t axis) { return std::pair(strides[axis], shape[axis] > 1); });
  Dims result = strides;
  // The stride that the next axis out would have without a gap, before and after.
  __int128_t gapless = 1;
  __int128_t new_gapless = 1;
  for (int64_t axis : order) {
    const __int128_t gap = strides[axis] - gapless;
    const bool is_arbitrary = shape[axis] <= 1 && new_shape[axis] <= 1 && gap != 0;
    if (strides[axis] == 0 || is_arbitrary) continue;
    const __int128_t stride =
        gap >= 0 ? new_gapless + gap : std::min<__int128_t>(strides[axis], new_gapless);
    result[axis] = static_cast<int64_t>(std::min<__int128_t>(stride, INT64_MAX));
    gapless = std::max(gapless, static_cast<__int128_t>(strides[axis]) * shape[axis]);
    new_gapless = std::max(new_gapless, static_cast<__int128_t>(result[axis]) * new_shape[axis]);
  }
  return result;
}

void refit(std::vector<Dims>& out, std::span<const TensorSpec> before,
           std::span<const TensorSpec> after) {
  out.resize(std::min(out.size(), after.size()));
  for (size_t i = 0; i < out.size(); ++i)
    out[i] = refit_strides(*before[i].shape, out[i], *after[i].shape);
}

void resize_axis(Input& input, int64_t axis, int64_t size, Keep keep) {
  constexpr int64_t kMostExplicitElements = 1 << 20;
  TensorSpec& spec = input.spec;
  const Dims old_shape = spec.shape.value();
  spec.shape->at(axis) = size;
  if (!spec.strides.empty()) spec.strides = restride(old_shape, spec.strides, *spec.shape);
  if (size < 0 || checked_element_count(*spec.shape).value_or(INT64_MAX) > kMostExplicitElements) {
    input.data.reset();
  }
  if (!input.data) return;
  input.data = resized_values(*input.data, axis, size, keep);
  share_aliased_values(*input.data, spec);
}

void drop_axis(Input& input, int64_t axis) {
  resize_axis(input, axis, 1);
  input.spec.shape->erase(input.spec.shape->begin() + axis);
  if (!input.spec.strides.empty()) input.spec.strides.erase(input.spec.strides.begin() + axis);
  if (input.data) input.data->shape = *input.spec.shape;
  input.hidden_axes =
      (input.hidden_axes & bits_below(axis)) | (input.hidden_axes >> 1 & ~bits_below(axis));
}

void insert_axis(Input& input, int64_t axis) {
  TensorSpec& spec = input.spec;
  if (!spec.strides.empty()) {
    spec.strides.insert(spec.strides.begin() + axis,
                        checked_span(*spec.shape, spec.strides).value_or(1));
  }
  spec.shape->insert(spec.shape->begin() + axis, 1);
  if (input.data) input.data->shape = *spec.shape;
  input.hidden_axes =
      (input.hidden_axes & bits_below(axis)) | (input.hidden_axes & ~bits_below(axis)) << 1;
}

void drop_entry(Case& test, std::string_view attribute, size_t index) {
  Dims* list = test.find<Dims>(attribute);
  if (list != nullptr && index < list->size()) list->erase(list->begin() + index);
}

std::optional<int64_t> value_at(const Case& test, const Site& site) {
  if (const auto* integer = test.find<int64_t>(site.attribute)) return *integer;
  const Dims* list = test.find<Dims>(site.attribute);
  if (site.attribute.empty() && site.input < test.inputs.size()) list = &test.shape(site.input);
  if (list == nullptr || site.index < 0 || site.index >= std::ssize(*list)) return std::nullopt;
  return (*list)[site.index];
}

void set_value(Case& test, const Site& site, int64_t value, Keep keep) {
  if (site.attribute.empty()) {
    resize_axis(test.inputs.at(site.input), site.index, value, keep);
  } else if (Dims* list = test.find<Dims>(site.attribute)) {
    list->at(site.index) = value;
  } else {
    test.attrs[site.attribute] = value;
  }
}

void add_extent(std::vector<Extent>& extents, const Case& test, ExtentRole role,
                std::vector<Site> sites, int64_t divisor) {
  const int64_t first = value_at(test, sites.front()).value_or(-1);
  if (first < 0 || divisor < 1 || first % divisor != 0) return;
  const int64_t value = first / divisor;
  std::erase_if(sites, [&](const Site& site) {
    const int64_t held = value_at(test, site).value_or(-1);
    return value == 0 ? held != 0 : held <= 0 || held % value != 0;
  });
  extents.push_back({role, value, std::move(sites)});
}

bool set_extent(Case& test, const Extent& extent, int64_t value, Keep keep) {
  for (const Site& site : extent.sites) {
    const int64_t multiple = extent.value == 0 ? 1 : value_at(test, site).value() / extent.value;
    int64_t scaled = 0;
    if (__builtin_mul_overflow(multiple, value, &scaled)) return false;
    set_value(test, site, scaled, keep);
  }
  return !extent.settle || extent.settle(test);
}

}  // namespace opjury::harness
