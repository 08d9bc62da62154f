#include "harness/operators/spatial.h"

namespace opjury::harness {
namespace {

// The attributes with one entry for each spatial axis. `pads` has two.
constexpr const char* kPerAxisAttributes[] = {"kernel_shape", "output_size",    "strides",
                                              "dilations",    "output_padding", "output_shape"};

void drop_spatial_axis(Case& test, int64_t index) {
  const SpatialAxes axes = spatial_axes(test);
  if (axes.first + index >= 0) drop_axis(test.inputs[0], axes.first + index);
  if (rank_of(test, 1) > 2 + index) drop_axis(test.inputs[1], 2 + index);
  for (const char* attribute : kPerAxisAttributes) drop_entry(test, attribute, index);
  drop_entry(test, "pads", axes.count + index);
  drop_entry(test, "pads", index);
}

void add_spatial_axis(Case& test) {
  const SpatialAxes axes = spatial_axes(test);
  for (size_t input = 0; input < std::min<size_t>(test.inputs.size(), 2); ++input) {
    test.shape(input).push_back(1);
  }
  for (std::string_view attribute : kPerAxisAttributes) {
    if (Dims* list = test.find<Dims>(attribute))
      list->push_back(attribute == "output_padding" ? 0 : 1);
  }
  if (Dims* pads = test.find<Dims>("pads")) {
    pads->insert(pads->begin() + axes.count, 0);
    pads->push_back(0);
  }
}

bool break_input_rank(Choices& choices, Case& test) {
  Dims& shape = test.shape(0);
  const SpatialAxes axes = spatial_axes(test);
  if (choices.chance(50)) {
    shape.insert(shape.begin(), 3 - axes.first, 1);
  } else {
    shape.erase(shape.begin(), shape.begin() + axes.first);
  }
  return true;
}

bool break_spatial_rank(Choices& choices, Case& test) {
  const int64_t count = spatial_axes(test).count;
  if (count == 1 && choices.chance(50)) {
    drop_spatial_axis(test, 0);
  } else {
    for (int64_t rank = count; rank < 4; ++rank) add_spatial_axis(test);
  }
  return true;
}

}  // namespace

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

std::vector<std::string> spatial_features(const Case& test) {
  const SpatialAxes axes = spatial_axes(test);
  std::vector<std::string> features;
  if (!axes.is_batched()) features.emplace_back("unbatched");
  if (axes.count > 1) features.emplace_back("2-D or more");
  if (axes.count > 2) features.emplace_back("3-D");
  return features;
}

std::vector<Trait> spatial_traits() {
  std::vector<Trait> traits;
  for (int64_t rank = 1; rank <= 3; ++rank)
    traits.push_back({std::to_string(rank) + "-D",
                      [=](const Facts& facts) { return spatial_axes(facts.test).count == rank; },
                      "rank"});
  // Of one group.
  const auto channels = [](const Facts& facts) {
    return facts.test.shape(0)[spatial_axes(facts.test).channel()] / facts.geometry.group;
  };
  traits.insert(
      traits.end(),
      {{"unbatched",
        [](const Facts& facts) { return lacks_batch(facts.test); },
        "batch",
        {"empty input"}},
       {"batch > 1",
        [](const Facts& facts) { return !lacks_batch(facts.test) && facts.test.shape(0)[0] > 1; },
        "batch",
        {"empty input"}},
       {"one channel", [=](const Facts& facts) { return channels(facts) == 1; }, "channels"},
       {"channel tail", [=](const Facts& facts) { return has_tail(channels(facts)); }, "channels"},
       {"whole channel vectors", [=](const Facts& facts) { return channels(facts) % 8 == 0; },
        "channels"},
       {"wide rows", [](const Facts& facts) { return facts.test.shape(0).back() > 16; }}});
  return traits;
}

size_t batched_spatial_input(const Case& test) { return lacks_batch(test) ? 0 : 1; }

std::vector<Breaker> spatial_breakers() {
  return {{"X is [N, C, spatial...] or [C, spatial...]", break_input_rank},
          {"there are 1 to 3 spatial dimensions", break_spatial_rank},
          {"input channels are at least 1",
           [](Choices&, Case& test) {
             test.shape(0)[spatial_axes(test).channel()] = 0;
             return true;
           }},
          {"input spatial sizes are at least 1", [](Choices& choices, Case& test) {
             const SpatialAxes axes = spatial_axes(test);
             test.shape(0)[axes.first + choices.below(axes.count)] = 0;
             return true;
           }}};
}

Breaker bad_entry(const char* rule, const char* attribute, int64_t per_axis, int64_t fallback,
                  Dims bad_values) {
  return {rule, [=, values = std::move(bad_values)](Choices& choices, Case& test) {
            Dims& list =
                list_attribute(test, attribute, per_axis * spatial_axes(test).count, fallback);
            const uint64_t index = choices.below(list.size());
            list[index] = choices.pick(values);
            return true;
          }};
}

Breaker wrong_length(const char* attribute, int64_t per_axis, int64_t fallback) {
  return {std::string(attribute) + " has the right length", [=](Choices& choices, Case& test) {
            Dims& list =
                list_attribute(test, attribute, per_axis * spatial_axes(test).count, fallback);
            list.resize(choices.chance(50) ? list.size() + 1 : list.size() - 1, fallback);
            return true;
          }};
}

}  // namespace opjury::harness
