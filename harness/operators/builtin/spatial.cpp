#include "harness/operators/builtin/spatial.h"

namespace opjury::harness {
namespace {

void drop_spatial_axis(Case& test, int64_t index) {
  const SpatialAxes axes = spatial_axes(test);
  if (axes.first + index >= 0) drop_axis(test.inputs[0], axes.first + index);
  if (rank_of(test, 1) > 2 + index) drop_axis(test.inputs[1], 2 + index);
  for (const AttributeSpec& spec : operator_of(test).signature.attributes) {
    for (int64_t end = spec.per_axis - 1; end >= 0; --end)
      drop_entry(test, spec.name, end * axes.count + index);
  }
}

void add_spatial_axis(Case& test) {
  const SpatialAxes axes = spatial_axes(test);
  for (size_t input = 0; input < std::min<size_t>(test.inputs.size(), 2); ++input) {
    test.shape(input).push_back(1);
  }
  for (const AttributeSpec& spec : operator_of(test).signature.attributes) {
    Dims* list = test.find<Dims>(spec.name);
    for (int64_t end = spec.per_axis; list != nullptr && end > 0; --end)
      list->insert(list->begin() + end * axes.count, std::get<int64_t>(spec.usual));
  }
}

void break_input_rank(Choices& choices, Case& test) {
  Dims& shape = test.shape(0);
  const SpatialAxes axes = spatial_axes(test);
  if (choices.chance(50)) {
    shape.insert(shape.begin(), 3 - axes.first, 1);
  } else {
    shape.erase(shape.begin(), shape.begin() + axes.first);
  }
}

void break_spatial_rank(Choices& choices, Case& test) {
  const int64_t count = spatial_axes(test).count;
  if (count == 1 && choices.chance(50)) {
    drop_spatial_axis(test, 0);
  } else {
    for (int64_t rank = count; rank < 4; ++rank) add_spatial_axis(test);
  }
}

std::vector<CountedFeature> spatial_counted_features() {
  std::vector<CountedFeature> features;
  for (int64_t rank = 1; rank <= 3; ++rank)
    features.push_back(
        {std::to_string(rank) + "-D",
         [=](const CallFacts& facts) { return spatial_axes(facts.test).count == rank; }, "rank"});
  // Of one group.
  const auto channels = [](const CallFacts& facts) {
    return facts.test.shape(0)[spatial_axes(facts.test).channel()] / facts.geometry.group;
  };
  features.insert(
      features.end(),
      {{"unbatched",
        [](const CallFacts& facts) { return spatial_axes(facts.test).lacks_batch(); },
        "batch",
        {"empty input"}},
       {"batch > 1",
        [](const CallFacts& facts) {
          return !spatial_axes(facts.test).lacks_batch() && facts.test.shape(0)[0] > 1;
        },
        "batch",
        {"empty input"}},
       {"one channel", [=](const CallFacts& facts) { return channels(facts) == 1; }, "channels"},
       {"channel tail", [=](const CallFacts& facts) { return has_tail(channels(facts)); },
        "channels"},
       {"whole channel vectors", [=](const CallFacts& facts) { return channels(facts) % 8 == 0; },
        "channels"},
       {"wide rows", [](const CallFacts& facts) { return facts.test.shape(0).back() > 16; }}});
  return features;
}

std::vector<Breaker> spatial_breakers() {
  return {always("X is [N, C, spatial...] or [C, spatial...]", break_input_rank),
          always("there are 1 to 3 spatial dimensions", break_spatial_rank),
          always("input channels are at least 1",
                 [](Choices&, Case& test) { test.shape(0)[spatial_axes(test).channel()] = 0; }),
          always("input spatial sizes are at least 1", [](Choices& choices, Case& test) {
            const SpatialAxes axes = spatial_axes(test);
            test.shape(0)[axes.first + choices.below(axes.count)] = 0;
          })};
}

bool step_spatial_attribute(Choices& choices, Case& test) {
  constexpr int64_t kLargestStepped = int64_t{1} << 40;
  const char* name =
      choices.pick({"pads", "pads", "pads", "strides", "strides", "dilations", "output_padding"});
  if (attribute_spec(test, name) == nullptr) return false;
  Dims& list = list_attribute(test, name);
  const int64_t step = choices.pick({1, 1, 1, -1, -1, 2});
  const int64_t only = choices.chance(60) ? choices.between(0, std::ssize(list) - 1) : -1;
  for (int64_t i = 0; i < std::ssize(list); ++i) {
    if ((only < 0 || i == only) && list[i] < kLargestStepped) list[i] += step;
  }
  return true;
}

}  // namespace

AttributeSpec by_axis(const char* name, AttributeSpec::Presence presence, int64_t usual,
                      std::vector<PluginField> fields, const char* phrase) {
  const int64_t per_axis = std::max<int64_t>(std::ssize(fields), 1);
  return {name, AttributeSpec::list, presence, usual, std::move(fields), per_axis, {}, phrase};
}

AttributeSpec pads_attribute(AttributeSpec::Presence presence) {
  return by_axis("pads", presence, 0, {&OpjuryCall::pads_begin, &OpjuryCall::pads_end}, "padding");
}

Dims& list_attribute(Case& test, const char* name) {
  const AttributeSpec& spec = *attribute_spec(test, name);
  const Dims usual(spec.per_axis * spatial_axes(test).count, std::get<int64_t>(spec.usual));
  return std::get<Dims>(test.attrs.try_emplace(name, usual).first->second);
}

Operator spatial_operator(Signature signature, naive::Oracle oracle, Drawing drawing) {
  prepend(drawing.breakers, spatial_breakers());
  return {.signature = std::move(signature),
          .oracle = std::move(oracle),
          .drawing = std::move(drawing),
          .editing = {.extents = plane_extents,
                      .simpler_forms = simpler_spatial_forms,
                      .batched_inputs =
                          [](const Case& test) { return spatial_axes(test).lacks_batch() ? 0 : 1; },
                      .step_attribute = step_spatial_attribute},
          .features = {spatial_features, spatial_counted_features()},
          .spatial = Spatial{spatial_axes}};
}

SpatialAxes spatial_axes(const Case& test) {
  int64_t count = rank_of(test, 1) - 2;
  if (const Dims* pads = test.find<Dims>("pads"); pads != nullptr && count < 0)
    count = std::ssize(*pads) / 2;
  for (const char* attribute : {"kernel_shape", "output_size"}) {
    if (const Dims* list = test.find<Dims>(attribute)) count = std::ssize(*list);
  }
  if (count < 0) count = std::max<int64_t>(rank_of(test) - 2, 0);
  return {count, rank_of(test) - count};
}

int64_t draw_spatial_rank(Choices& choices) { return choices.pick({1, 1, 1, 2, 2, 2, 2, 2, 3, 3}); }

int64_t draw_channels(Choices& choices) {
  return choices.chance(35) ? choices.edge_size() : choices.between(1, 4);
}

void add_spatial_input(Choices& choices, DType dtype, int64_t channels, const Dims& sizes,
                       Case& test) {
  Dims shape;
  if (!choices.chance(12)) {
    const int64_t batch =
        choices.chance(5) ? choices.edge_size() : choices.pick({1, 1, 1, 1, 2, 2, 3, 5});
    shape.push_back(choices.chance(2) ? 0 : batch);
  }
  shape.push_back(channels);
  shape.insert(shape.end(), sizes.begin(), sizes.end());
  add_input(test, dtype, shape);
}

std::vector<Extent> spatial_extents(const Case& test) {
  const SpatialAxes axes = spatial_axes(test);
  std::vector<Extent> extents;
  if (axes.is_batched()) add_extent(extents, test, kBatch, {Site::size(0, 0)});
  for (int64_t i = 0; i < axes.count; ++i) {
    add_extent(extents, test, kPlainSize, {Site::size(0, axes.first + i)});
  }
  return extents;
}

std::vector<Extent> plane_extents(const Case& test) {
  std::vector<Extent> extents = spatial_extents(test);
  add_extent(extents, test, kChannels, {Site::size(0, spatial_axes(test).channel())});
  return extents;
}

std::vector<Case> simpler_spatial_forms(const Case& test) {
  const SpatialAxes axes = spatial_axes(test);
  std::vector<Case> forms;
  if (test.inputs.empty()) return forms;
  if (axes.first == 1) insert_axis(forms.emplace_back(test).inputs[0], 0);
  for (int64_t i = 0; i < axes.count; ++i) drop_spatial_axis(forms.emplace_back(test), i);
  return forms;
}

std::vector<Feature> spatial_features(const Case& test) {
  const SpatialAxes axes = spatial_axes(test);
  std::vector<Feature> features;
  if (!axes.is_batched()) features.push_back({"unbatched", "no batch axis"});
  if (axes.count > 1) features.push_back({"2-D or more", axes.count > 2 ? "" : "2-D or more"});
  if (axes.count > 2) features.push_back({"3-D"});
  return features;
}

Breaker bad_entry(const char* rule, const char* attribute, Dims bad_values) {
  return always(rule, [=, values = std::move(bad_values)](Choices& choices, Case& test) {
    Dims& list = list_attribute(test, attribute);
    const uint64_t index = choices.below(list.size());
    list[index] = choices.pick(values);
  });
}

Breaker wrong_length(const char* attribute) {
  return always(std::string(attribute) + " has the right length",
                [=](Choices& choices, Case& test) {
                  Dims& list = list_attribute(test, attribute);
                  list.resize(choices.chance(50) ? list.size() + 1 : list.size() - 1,
                              std::get<int64_t>(attribute_spec(test, attribute)->usual));
                });
}

}  // namespace opjury::harness
