#include "harness/import/neighbour_steps.h"

#include <algorithm>
#include <bit>

#include "harness/operators/common.h"
#include "harness/operators/spatial.h"
#include "oracles/naive/naive.h"

namespace opjury::harness {
namespace {

// Filling or judging an element takes about as long as this many multiplications.
constexpr double kElementCost = 8;
// Past this, no step is small.
constexpr int64_t kLargestStepped = int64_t{1} << 40;

// The window that slides along this extent, if one does.
std::optional<naive::Axis> window_along(const Case& test, const Extent& extent) {
  const auto geometry = profile_of(test.op).geometry;
  if (geometry == nullptr || extent.role.name != kPlainSize.name) return std::nullopt;
  return geometry(test.call()).axes.at(extent.sites[0].index - spatial_axes(test).first);
}

bool try_extent(Case& test, const Extent& extent, int64_t value) {
  Case changed = test;
  if (value < 1 || value == extent.value || !set_extent(changed, extent, value)) return false;
  // A transposed convolution's stated output follows its input.
  Dims* output = changed.find<Dims>("output_shape");
  if (const auto window = output != nullptr ? window_along(test, extent) : std::nullopt) {
    int64_t& size = output->at(extent.sites[0].index - spatial_axes(test).first);
    int64_t growth = 0;
    if (__builtin_mul_overflow(value - extent.value, window->stride, &growth) ||
        __builtin_add_overflow(size, growth, &size))
      return false;
  }
  if (!judging_cost(changed)) return false;
  test = std::move(changed);
  return true;
}

// What kernels choose their paths by: channels, filters, groups, and a gemm's N and K.
bool is_characteristic(const Case& test, const Extent& extent) {
  if (test.op == "gemm") return extent.role.name != "M";
  if (extent.role.name != kPlainSize.name)
    return extent.role.name != kBatch.name && extent.role.name != "indices";
  const bool is_spatial = profile_of(test.op).is_unbatched != nullptr;
  return !is_spatial && rank_of(test) > 1 && extent.sites[0].index == 1;
}

// About half of it, less a multiple of the stride and of as large a power of two as there is room
// for.
int64_t halved(const Case& test, const Extent& extent) {
  const std::optional<naive::Axis> window = window_along(test, extent);
  const int64_t stride = window && test.op != "conv_transpose" ? window->stride : 1;
  const auto room = static_cast<uint64_t>(extent.value / 2 / stride);
  return extent.value - stride * static_cast<int64_t>(std::bit_floor(room));
}

bool halve_one(Choices& choices, bool cuts_channels, Case& test) {
  std::vector<Extent> extents = profile_of(test.op).extents(test);
  std::erase_if(extents, [&](const Extent& extent) {
    return extent.role.name == kKernel.name || is_characteristic(test, extent) != cuts_channels;
  });
  // Mostly the longest goes first, and a batch before sizes of its length. Otherwise any does, so
  // that some neighbours keep a whole row, or a whole batch.
  const auto length = [](const Extent& extent) {
    return static_cast<double>(extent.value) * (extent.role.name == kBatch.name ? 8 : 1);
  };
  std::ranges::stable_sort(extents, std::greater(), length);
  if (extents.size() > 1 && choices.chance(35))
    std::swap(extents[0], extents[choices.below(extents.size())]);
  return std::ranges::any_of(extents, [&](const Extent& extent) {
    return try_extent(test, extent, halved(test, extent));
  });
}

bool step_extent(Choices& choices, Case& test) {
  const std::vector<Extent> extents = profile_of(test.op).extents(test);
  if (extents.empty()) return false;
  const Extent extent = choices.pick(extents);
  const int64_t value = extent.value;
  if (value > kLargestStepped) return false;
  const int64_t next_vector = value / 16 * 16 + 16;
  return try_extent(test, extent,
                    choices.pick({value + 1, value + 1, value + 1, value - 1, value - 1, value - 1,
                                  value + 2, value - 2, value + 3, value * 2, value / 2,
                                  value < 8 ? value + 4 : next_vector}));
}

bool step_window(Choices& choices, Case& test) {
  const Profile& profile = profile_of(test.op);
  const char* name =
      choices.pick({"pads", "pads", "pads", "strides", "strides", "dilations", "output_padding"});
  const bool is_pads = name == std::string_view("pads");
  const auto usual = profile.defaults.find(name);
  if (usual == profile.defaults.end() && !(is_pads && test.op == "reflection_pad")) return false;
  const int64_t count = spatial_axes(test).count * (is_pads ? 2 : 1);
  Dims& list = list_attribute(test, name, count, is_pads ? 0 : std::get<int64_t>(usual->second));
  const int64_t step = choices.pick({1, 1, 1, -1, -1, 2});
  const int64_t only = choices.chance(60) ? choices.between(0, count - 1) : -1;
  for (int64_t i = 0; i < count; ++i) {
    if ((only < 0 || i == only) && list[i] < kLargestStepped) list[i] += step;
  }
  return true;
}

// The same channels in other groups. W's second size is the only one that counts within a group.
bool step_groups(Choices& choices, Case& test) {
  if (!profile_of(test.op).defaults.contains("group")) return false;
  const int64_t group = integer_or(test, "group", 1);
  const int64_t channels = test.shape(1)[1] * group;
  if (channels > kLargestStepped) return false;
  const int64_t regrouped = choices.pick({2 * group, 3 * group, 4 * group, group / 2, channels});
  if (regrouped < 1 || regrouped == group || channels % regrouped != 0) return false;
  test.attrs["group"] = regrouped;
  resize_axis(test.inputs[1], 1, channels / regrouped);
  return true;
}

// A flag, or whether a convolution has a bias.
bool step_option(Choices& choices, Case& test) {
  const Profile& profile = profile_of(test.op);
  if (profile.defaults.contains("group")) {
    const int64_t filters = profile.geometry(test.call()).output_channels;
    test.inputs.size() == 3 ? test.inputs.pop_back() : add_input(test, test.dtype(), {filters});
    return true;
  }
  std::vector<std::string> flags;
  for (const auto& [name, usual] : profile.defaults) {
    if (std::holds_alternative<bool>(usual)) flags.push_back(name);
  }
  if (flags.empty()) return false;
  const std::string flag = choices.pick(flags);
  if (test.attrs.erase(flag) == 0) test.attrs[flag] = true;
  return true;
}

bool step_dtype(Choices& choices, const Scope& scope, Case& test) {
  const DType dtype = choices.pick(dtypes_within(scope, test));
  if (dtype == test.dtype()) return false;
  set_case_dtype(test, dtype);
  return true;
}

}  // namespace

std::optional<double> judging_cost(const Case& test) {
  try {
    const Call call = test.call();
    std::vector<TensorSpec> tensors = naive::infer(call);
    double cost = naive::work(call, tensors);
    tensors.insert(tensors.end(), call.inputs.begin(), call.inputs.end());
    for (const TensorSpec& spec : tensors)
      cost += kElementCost * static_cast<double>(element_count(*spec.shape));
    return cost;
  } catch (const InvalidCall&) {
    return std::nullopt;
  }
}

void cut_cost(Choices& choices, double budget, bool may_cut_channels, Case& test) {
  // Where channels may go, they make room for a few windows to stay.
  while (judging_cost(test) > budget) {
    const bool channels_first = may_cut_channels && choices.chance(30);
    if (halve_one(choices, channels_first, test)) continue;
    if (!may_cut_channels || !halve_one(choices, !channels_first, test)) return;
  }
}

bool take_step(Choices& choices, const Scope& scope, Case& test) {
  Case stepped = test;
  const int64_t roll = choices.between(0, 99);
  const bool suits = roll < 45   ? step_extent(choices, stepped)
                     : roll < 78 ? step_window(choices, stepped)
                     : roll < 86 ? step_groups(choices, stepped)
                     : roll < 93 ? step_option(choices, stepped)
                                 : step_dtype(choices, scope, stepped);
  if (!suits || !judging_cost(stepped)) return false;
  test = std::move(stepped);
  return true;
}

std::vector<DType> dtypes_within(const Scope& scope, const Case& test) {
  std::vector<DType> dtypes;
  for (DType dtype : kAllDTypes) {
    if (scope.dtypes.contains(dtype) && profile_of(test.op).dtypes.contains(dtype))
      dtypes.push_back(dtype);
  }
  return dtypes;
}

void set_case_dtype(Case& test, DType dtype) {
  const size_t count = profile_of(test.op).inputs_share_dtype ? test.inputs.size() : 1;
  for (size_t i = 0; i < count; ++i) test.inputs[i].spec.dtype = dtype;
}

}  // namespace opjury::harness
