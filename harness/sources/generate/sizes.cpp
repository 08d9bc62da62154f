#include "harness/sources/generate/sizes.h"

#include <algorithm>
#include <cmath>

#include "harness/operators/calls.h"
#include "harness/problem/spread.h"

namespace opjury::harness {

namespace {

constexpr double kFrontierWork = 2e6;
// An output element costs about as much to judge as this many multiplications.
constexpr double kOutputCost = 8;
constexpr double kBulkyWork = 7e5;
constexpr double kRoomiestWork = 2e7;
constexpr size_t kMostBulkyExtents = 12;
constexpr double kPaddedTapsPerWork = 4;
constexpr int64_t kFarOffset = int64_t{1} << 31;

auto within(double budget) {
  return [=](const Case& test) { return is_affordable(test, budget); };
}

// Gives one extent this size. A kernel needs an input to match, and other extents make room.
bool stretch_extent(size_t chosen, int64_t size, double budget, Case& test) {
  const std::vector<Extent> extents = extents_of(test);
  Case stretched = test;
  // A size of 0 stays, since other parts of the call may depend on it.
  if (extents[chosen].value == 0 || !set_extent(stretched, extents[chosen], size)) return false;

  for (size_t i = 0; i < extents.size() && !outputs_if_valid(stretched); ++i) {
    const Extent other = extents_of(stretched).at(std::min(i, extents_of(stretched).size() - 1));
    if (other.role.cost == 0 && other.value > 0 && other.value <= INT64_MAX - size)
      try_extent(stretched, other, other.value + size, outputs_if_valid);
  }
  for (size_t i = 0; i < extents.size() && !is_affordable(stretched, budget); ++i) {
    const std::vector<Extent> others = extents_of(stretched);
    if (i != chosen && i < others.size() && others[i].value > 1)
      try_extent(stretched, others[i], 1, outputs_if_valid);
  }
  if (!is_affordable(stretched, budget)) return false;
  test = stretched;
  return true;
}

// Two long extents that cost no more than one, as an input and an output size can, have a product
// past 2^31.
void add_second_long_extent(Choices& choices, int64_t size, Case& test) {
  const std::vector<Extent> extents = extents_of(test);
  if (std::ranges::count(extents, 0, &Extent::value) > 0) return;
  for (int64_t index : choices.permutation(std::min<int64_t>(std::ssize(extents), 8))) {
    const Extent& extent = extents[index];
    if (extent.value < size && extent.role.kind != ExtentRole::window &&
        try_extent(test, extent, size, within(kFrontierWork)))
      return;
  }
}

// Plain kernels loop over taps and groups, so there each power past 2^11 is half as likely.
int64_t draw_frontier_power(Choices& choices, const ExtentRole& role) {
  int64_t power = choices.pick({7, 8, 8, 9, 10, 10, 11, 11, 12, 13, 14, 15, 16, 16, 17});
  if (power <= 11 || !role.is_looped_over()) return power;
  power = 11;
  while (power < 17 && choices.chance(50)) ++power;
  return power;
}

}  // namespace

bool is_affordable(const Case& test, double budget) {
  const Operator& op = operator_of(test);
  budget = std::max(budget, std::min(budget * op.drawing.room, kRoomiestWork));
  const auto outputs = outputs_if_valid(test);
  if (!outputs) return false;
  const Call call = test.actual_call();
  const auto elements = static_cast<double>(element_count(*outputs->back().shape));
  if (oracle_work(call, *outputs) + kOutputCost * elements > budget) return false;
  if (!op.window || test.infer_only) return true;
  // The oracle skips the taps that fall in padding or are cropped, and a kernel need not.
  const naive::Geometry geometry = geometry_of(call);
  const int64_t sources = op.products ? geometry.channels / geometry.group : 1;
  double taps = static_cast<double>(geometry.batch) *
                static_cast<double>(geometry.output_channels) * static_cast<double>(sources);
  for (const naive::Axis& axis : geometry.axes)
    taps *= static_cast<double>(axis.kernel) *
            static_cast<double>(op.window->is_transposed ? axis.input : axis.output);
  return taps <= kPaddedTapsPerWork * budget;
}

void make_bulky(Choices& choices, Case& test) {
  const int64_t width = choices.pick({16, 16, 16, 16, 32, 32, 32, 64, 64, 128});
  const double budget = choices.chance(8) ? 8 * kBulkyWork : kBulkyWork;
  // One channel or one row is a path of its own, as in a depthwise convolution.
  const bool keeps_ones = choices.chance(55);
  // From the back, where channels and the innermost axis are: the budget goes to them first.
  const size_t count = std::min<size_t>(extents_of(test).size(), kMostBulkyExtents);
  for (size_t i = count; i-- > 0;) {
    const std::vector<Extent> extents = extents_of(test);
    const Extent& extent = extents[std::min(i, extents.size() - 1)];
    const bool is_few_groups = extent.role.kind == ExtentRole::groups && !keeps_ones;
    const int percent = extent.role.kind == ExtentRole::batch || is_few_groups ? 12 : 90;
    const bool is_kept = extent.role.kind == ExtentRole::window || extent.value == 0 ||
                         extent.value >= width ||
                         (keeps_ones && extent.value == 1 && extent.role.cost > 0);
    if (is_kept || !choices.chance(percent)) continue;
    const int64_t size =
        width + (choices.chance(35) ? 0 : choices.between(1, choices.chance(50) ? 3 : width));
    try_extent(test, extent, size, within(budget));
  }
}

void push_to_frontier(Choices& choices, Case& test) {
  const std::vector<Extent> extents = extents_of(test);
  for (int attempt = 0; attempt < 3 && !extents.empty(); ++attempt) {
    const size_t chosen = choices.below(extents.size());
    const int64_t power = int64_t{1} << draw_frontier_power(choices, extents[chosen].role);
    // A fault may need a remainder as well as a size.
    const int64_t past =
        choices.chance(75) ? choices.pick({1, 1, 1, 1, 0, -1}) : choices.between(2, 70);
    if (!stretch_extent(chosen, power + past, kFrontierWork, test)) continue;
    if (choices.chance(40)) add_second_long_extent(choices, power + past - 2, test);
    return;
  }
}

void make_huge(Choices& choices, Case& test) {
  test.infer_only = true;
  for (int64_t left = choices.between(1, 3); left > 0; --left) {
    const int64_t power = int64_t{1} << choices.pick({16, 24, 31, 31, 32, 32, 40, 53, 54, 60, 62});
    const int64_t size = power + choices.between(-1, 3);
    const size_t extents = extents_of(test).size();
    if (extents > 0) stretch_extent(choices.below(extents), size, INFINITY, test);
  }
}

void stretch_stride(Choices& choices, Case& test) {
  constexpr double kMostBytes = 0x1.1p34;
  std::vector<TensorSpec> outputs = outputs_of(test.call());
  const bool takes_output = test.out && choices.chance(50);
  const size_t index = choices.below(takes_output ? outputs.size() : test.inputs.size());
  TensorSpec& spec = takes_output ? outputs[index] : test.inputs[index].spec;
  if (takes_output) spec.strides = test.out->at(index);
  const Dims& shape = *spec.shape;
  Dims strides = strides_of(spec);
  for (int64_t axis : choices.permutation(std::ssize(shape))) {
    if (shape[axis] < 2 || element_count(shape) == 0) continue;
    // Past 2^31 elements or 2^32 of them, or of bytes where the elements would take too many.
    int64_t reach = kFarOffset << choices.between(0, 1);
    while (static_cast<double>(reach) * size_of(spec.dtype) > kMostBytes) reach /= 2;
    strides[axis] = std::max(reach / (shape[axis] - 1) + choices.between(1, 64),
                             checked_span(shape, strides).value());
    (takes_output ? test.out->at(index) : spec.strides) = strides;
    return;
  }
}

bool spread_batch(Choices& choices, Case& test) {
  // Items must be large enough, and cheap enough, for a kernel to get through 2^31 elements.
  constexpr int64_t kLongRow = 4099;
  constexpr double kMostWorkPerElement = 12;
  Case spread = test;
  const std::vector<Extent> extents = extents_of(test);
  if (extents.empty()) return false;
  spread.out.reset();
  for (Input& input : spread.inputs) input.spec.strides.clear();
  if (spread.shape(0).size() > 1 &&
      !stretch_extent(
          choices.between(1, std::max<int64_t>(std::ssize(extents) - 1, 1)) % extents.size(),
          kLongRow, kFrontierWork, spread))
    return false;
  if (extents_of(spread)[0].value == 0 || !set_extent(spread, extents_of(spread)[0], 3) ||
      !is_affordable(spread, kFrontierWork))
    return false;

  const double span = widest_span(spread.call());
  if (span == 0 || (spread.shape(0).size() > 1 && span < kLongRow) ||
      oracle_work(spread.call(), outputs_of(spread.call())) > kMostWorkPerElement * span)
    return false;
  // The last of the three items starts just past 2^31.
  spread.execution.spread = std::llround(kFarOffset / (span / 3) / 2) + 1;
  try {
    if (widest_span(spread_call(spread)) < kFarOffset) return false;
  } catch (const BadInput&) {
    return false;
  }
  test = std::move(spread);
  return true;
}

}  // namespace opjury::harness
