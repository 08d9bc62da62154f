#include <algorithm>

#include "harness/operators/builtin/window.h"

namespace opjury::harness {
namespace {

using naive::Axis;

constexpr ExtentRole kGroup{"group", 3, ExtentRole::groups};
constexpr ExtentRole kFilters{"filters", 1, ExtentRole::width};

// Channels and filters are counted for one group.
struct Grouping {
  int64_t group, channels, filters;
};

Grouping draw_grouping(Choices& choices) {
  const bool is_depthwise = choices.chance(18);
  if (is_depthwise)
    return {std::max<int64_t>(2, draw_channels(choices)), 1, choices.pick({1, 1, 1, 2, 3})};
  const int64_t groups =
      choices.chance(10) ? choices.edge_size() : choices.pick({2, 2, 3, 4, 5, 8});
  const int64_t group = choices.chance(35) ? groups : 1;
  return {group, draw_channels(choices), draw_channels(choices)};
}

// Depthwise, in small groups that keep their channels, or dense.
Grouping draw_layer_grouping(Choices& choices) {
  if (choices.chance(30)) return {choices.edge_size(32), 1, 1};
  if (choices.chance(50)) return {1, draw_channels(choices), draw_channels(choices)};
  const int64_t size = choices.pick({2, 4, 4, 8, 8, 16});
  return {std::max<int64_t>(2, choices.pick({16, 16, 24, 32, 48}) / size), size, size};
}

void add_conv_inputs(Choices& choices, DType dtype, const Window& window, Grouping grouping,
                     bool transposed, Case& test) {
  const auto [group, channels, filters] = grouping;
  choices.write(test.attrs, "group", group, group == 1);
  add_spatial_input(choices, dtype, group * channels, window.each(&Axis::input), test);
  Dims weights = transposed ? Dims{group * channels, filters} : Dims{group * filters, channels};
  for (const Axis& axis : window.axes) weights.push_back(axis.kernel);
  add_input(test, dtype, weights);
  if (choices.chance(50)) add_input(test, dtype, {group * filters});
}

void draw_conv(Choices& choices, DType dtype, Case& test) {
  const Window window = draw_window(choices, Sliding::floor, test);
  add_conv_inputs(choices, dtype, window, draw_grouping(choices), false, test);
}

template <bool transposed>
void draw_conv_layer(Choices& choices, DType dtype, Case& test) {
  const Window window = draw_layer_window(choices, Sliding::floor, test);
  add_conv_inputs(choices, dtype, window, draw_layer_grouping(choices), transposed, test);
}

void draw_conv_transpose(Choices& choices, DType dtype, Case& test) {
  const Window window = draw_window(choices, Sliding::transposed, test);
  const bool pads_output = choices.chance(45);
  Dims output_padding;
  Dims output_shape;
  for (const Axis& axis : window.axes) {
    const int64_t most = std::min<int64_t>(std::max(axis.stride, axis.dilation) - 1, 6);
    output_padding.push_back(pads_output ? choices.between(0, most) : 0);
    const int64_t uncropped =
        (axis.input - 1) * axis.stride + axis.extent().dimension() + output_padding.back();
    output_shape.push_back(std::max<int64_t>(1, uncropped + choices.between(-5, 3)));
  }
  choices.write(test.attrs, "output_padding", output_padding,
                std::ranges::max(output_padding) == 0);
  if (choices.chance(15)) test.attrs["output_shape"] = output_shape;
  add_conv_inputs(choices, dtype, window, draw_grouping(choices), true, test);
}

template <bool transposed>
std::vector<Extent> conv_extents(const Case& test) {
  const SpatialAxes axes = spatial_axes(test);
  const int64_t group = integer_or(test, "group", 1);
  const Site channels = Site::size(0, axes.channel());
  const Site bias = Site::size(2, 0);
  std::vector<Extent> extents = spatial_extents(test);
  add_extent(extents, test, kGroup, {Site::entry("group"), channels, Site::size(1, 0), bias});
  add_extent(extents, test, kChannels, {channels, Site::size(1, transposed ? 0 : 1)}, group);
  add_extent(extents, test, kFilters, {Site::size(1, transposed ? 1 : 0), bias},
             transposed ? 1 : group);
  for (int64_t i = 0; i < axes.count; ++i)
    add_extent(extents, test, kKernel, {Site::size(1, 2 + i)});
  return extents;
}

std::vector<CountedFeature> conv_counted_features() {
  const auto filters = [](const CallFacts& facts) {
    return facts.geometry.output_channels / facts.geometry.group;
  };
  return {
      counted_attribute("group"),
      {"bias", [](const CallFacts& facts) { return facts.test.inputs.size() == 3; }},
      {"one filter", [=](const CallFacts& facts) { return filters(facts) == 1; }, "filters"},
      {"filter tail", [=](const CallFacts& facts) { return has_tail(filters(facts)); }, "filters"},
      {"whole filter vectors", [=](const CallFacts& facts) { return filters(facts) % 8 == 0; },
       "filters"}};
}

int64_t conv_sum_length(const Case& test) {
  const Dims& weights = test.shape(1);
  const int64_t channels =
      test.shape(0)[spatial_axes(test).channel()] / integer_or(test, "group", 1);
  return channels * element_count(Dims(weights.begin() + 2, weights.end())) + 1;
}

bool break_bias(Choices& choices, Case& test) {
  if (test.inputs.size() < 3) return false;
  Dims& bias = test.shape(2);
  if (choices.chance(60)) {
    nudge(choices, bias[0]);
  } else {
    bias = choices.chance(50) ? Dims{} : Dims{1, bias[0]};
  }
  return true;
}

template <bool transposed>
bool break_group_dividing_channels(Choices&, Case& test) {
  ++test.shape(0)[spatial_axes(test).channel()];
  if (transposed) ++test.shape(1)[0];
  return integer_or(test, "group", 1) > 1;
}

bool break_group_dividing_filters(Choices&, Case& test) {
  ++test.shape(1)[0];
  if (test.inputs.size() == 3) ++test.shape(2)[0];
  return integer_or(test, "group", 1) > 1;
}

void break_output_padding(Choices& choices, Case& test) {
  const int64_t count = spatial_axes(test).count;
  const int64_t index = choices.between(0, count - 1);
  const Axis axis = geometry_of(test.call()).axes[index];
  list_attribute(test, "output_padding")[index] =
      choices.chance(25) ? -1 : std::max(axis.stride, axis.dilation);
}

bool break_transposed_output_size(Choices& choices, Case& test) {
  const int64_t count = spatial_axes(test).count;
  const int64_t index = choices.between(0, count - 1);
  if (Dims* output_shape = test.find<Dims>("output_shape")) {
    output_shape->at(index) = choices.pick({0, 0, -1});
    return true;
  }
  if (test.attrs.contains("auto_pad")) return false;
  const int64_t output = geometry_of(test.call()).axes[index].output;
  list_attribute(test, "pads")[choices.chance(50) ? index : count + index] += output;
  return true;
}

template <bool transposed>
std::vector<Breaker> conv_breakers() {
  return {{"B is [M]", break_bias},
          {"group divides C", break_group_dividing_channels<transposed>},
          not_positive("group"),
          always("kernel sizes are at least 1",
                 [](Choices& choices, Case& test) {
                   test.shape(1)[choices.between(2, rank_of(test, 1) - 1)] = 0;
                 }),
          always("output channels are at least 1",
                 [](Choices&, Case& test) {
                   test.shape(1)[transposed ? 1 : 0] = 0;
                   if (test.inputs.size() == 3) test.shape(2)[0] = 0;
                 }),
          always(transposed ? "W[0] is C" : "W[1] is C/group", [](Choices& choices, Case& test) {
            nudge(choices, test.shape(1)[transposed ? 0 : 1]);
          })};
}

// The same channels in other groups. W's second size is the only one that counts within a group.
bool regroup_channels(Choices& choices, Case& test) {
  constexpr int64_t kMostChannels = int64_t{1} << 40;
  const int64_t group = integer_or(test, "group", 1);
  const int64_t channels = test.shape(1)[1] * group;
  if (channels > kMostChannels) return false;
  const int64_t regrouped = choices.pick({2 * group, 3 * group, 4 * group, group / 2, channels});
  if (regrouped < 1 || regrouped == group || channels % regrouped != 0) return false;
  test.attrs["group"] = regrouped;
  resize_axis(test.inputs[1], 1, channels / regrouped);
  return true;
}

template <bool transposed>
Operator convolution_operator(const char* name, const naive::Oracle& oracle, SlidingWindow window) {
  Operator op = window_operator(
      {.name = name,
       .dtypes = {kFloats},
       .inputs = {{"X"}, {"W", Operand::weights}, {"bias", Operand::bias, Operand::optional}},
       .attributes = window_attributes()},
      oracle,
      {.small = transposed ? draw_conv_transpose : draw_conv,
       .layer = draw_conv_layer<transposed>,
       .weight = transposed ? 6 : 8,
       .breakers = conv_breakers<transposed>()},
      std::move(window));
  op.signature.attributes.push_back({.name = "group",
                                     .type = AttributeSpec::integer,
                                     .usual = int64_t{1},
                                     .fields = {&OpjuryCall::group},
                                     .phrase = "group > 1"});
  op.editing.extents = conv_extents<transposed>;
  op.editing.further_input = [](const Case& test) {
    return Input{{test.dtype(), Dims{geometry_of(test.call()).output_channels}}};
  };
  op.editing.regroup = regroup_channels;
  append(op.features.counted, conv_counted_features());
  op.products = SumOfProducts{conv_sum_length};
  op.family = "convolutions";
  return op;
}

}  // namespace

Operator conv_operator() {
  Operator op = convolution_operator<false>("conv", naive::kConv, {naive::conv_geometry});
  append(op.drawing.breakers,
         {{"group divides M", break_group_dividing_filters}, window_too_long()});
  return op;
}

Operator conv_transpose_operator() {
  Operator op = convolution_operator<true>("conv_transpose", naive::kConvTranspose,
                                           {naive::conv_transpose_geometry, true, "output_shape"});
  append(op.signature.attributes,
         {by_axis("output_padding", AttributeSpec::defaulted, 0, {&OpjuryCall::output_padding}),
          by_axis("output_shape", AttributeSpec::optional, 1)});
  op.signature.attributes.back().weight = kRestatesPads;
  append(op.drawing.breakers,
         {always("0 <= output_padding < max(stride, dilation)", break_output_padding),
          {"output spatial sizes are at least 1", break_transposed_output_size},
          wrong_length("output_padding"),
          wrong_length("output_shape")});
  append(op.features.counted,
         {counted_attribute("output_padding"), counted_attribute("output_shape")});
  return op;
}

}  // namespace opjury::harness
