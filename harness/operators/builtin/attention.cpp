#include "oracles/composed/attention.h"

#include "harness/operators/builtin/attention_cases.h"
#include "oracles/composed/composition.h"

namespace opjury::harness {
namespace {

int64_t attention_size(const Case& test, size_t input, int64_t axis) {
  return value_at(test, Site::size(input, axis)).value_or(1);
}

// The mask follows an axis of the scores unless it is broadcast along it.
void add_attention_extent(std::vector<Extent>& extents, const Case& test, ExtentRole role,
                          std::vector<Site> sites, int64_t score_axis, int64_t divisor = 1) {
  const Site mask = Site::size(kAttentionMask, rank_of(test, kAttentionMask) - 4 + score_axis);
  const int64_t whole =
      score_axis == 3 ? attention_size(test, 1, 2) : attention_size(test, 0, score_axis);
  if (value_at(test, mask) == whole) sites.push_back(mask);
  add_extent(extents, test, role, std::move(sites), divisor);
}

std::vector<Extent> attention_extents(const Case& test) {
  const auto q = [](int64_t axis) { return Site::size(0, axis); };
  const auto k = [](int64_t axis) { return Site::size(1, axis); };
  const auto v = [](int64_t axis) { return Site::size(2, axis); };
  std::vector<Extent> extents;
  add_attention_extent(extents, test, kBatch, {q(0), k(0), v(0)}, 0);
  add_attention_extent(extents, test, {"S", 1, ExtentRole::length}, {k(2), v(2)}, 3);
  add_attention_extent(extents, test, {"L", 2, ExtentRole::count}, {q(2)}, 2);
  add_attention_extent(extents, test, {"Hkv", 3, ExtentRole::batch}, {k(1), v(1), q(1)}, 1);
  add_attention_extent(extents, test, {"group", 5, ExtentRole::groups}, {q(1)}, 1,
                       attention_size(test, 1, 1));
  // Most kernels take only one size for both.
  if (attention_size(test, 0, 3) == attention_size(test, 2, 3)) {
    add_extent(extents, test, {"D", 1, ExtentRole::width}, {q(3), k(3), v(3)});
  } else {
    add_extent(extents, test, {"D", 1, ExtentRole::width}, {q(3), k(3)});
    add_extent(extents, test, {"Dv", 1, ExtentRole::width}, {v(3)});
  }
  return extents;
}

bool has_mask(const Case& test) { return test.inputs.size() > kAttentionMask; }

bool has_added_mask(const Case& test) {
  return has_mask(test) && test.inputs[kAttentionMask].spec.dtype != DType::boolean;
}

bool has_broadcast_mask(const Case& test) {
  const Dims& q = test.shape(0);
  return has_mask(test) && element_count(test.shape(kAttentionMask)) !=
                               checked_element_count({q[0], q[1], q[2], test.shape(1)[2]});
}

bool has_own_value_depth(const Case& test) { return test.shape(0)[3] != test.shape(2)[3]; }

std::vector<Case> simpler_attention_forms(const Case& test) {
  std::vector<Case> forms;
  if (rank_of(test, 2) == 4)
    resize_axis(forms.emplace_back(test).inputs[2], 3, attention_size(test, 0, 3));
  if (!has_mask(test)) return forms;
  const Input& mask = test.inputs[kAttentionMask];
  if (!mask.spec.shape->empty()) drop_axis(forms.emplace_back(test).inputs[kAttentionMask], 0);
  forms.emplace_back(test).inputs[kAttentionMask] = {{DType::boolean, mask.spec.shape}};
  return forms;
}

std::vector<Feature> attention_features(const Case& test) {
  std::vector<Feature> features;
  if (has_added_mask(test)) features.push_back({"added mask", "a mask that is added"});
  if (has_own_value_depth(test)) features.push_back({"Dv != D"});
  return features;
}

std::vector<CountedFeature> attention_counted_features() {
  const auto queries = [](const Case& test) { return test.shape(0)[2]; };
  const auto keys = [](const Case& test) { return test.shape(1)[2]; };
  return {counted_attribute("scale"),
          counted_attribute("softcap"),
          counted_enum("causal", "UPPER_LEFT"),
          counted_enum("causal", "LOWER_RIGHT"),
          counted_attribute("window"),
          counted(
              "bool mask", [](const Case& test) { return has_mask(test) && !has_added_mask(test); },
              "mask"),
          counted("added mask", has_added_mask, "mask"),
          counted("broadcast mask", has_broadcast_mask),
          counted("grouped heads",
                  [](const Case& test) { return test.shape(0)[1] > test.shape(1)[1]; }),
          counted("Dv != D", has_own_value_depth),
          counted(
              "one query", [=](const Case& test) { return queries(test) == 1; }, "queries"),
          counted(
              "L > S", [=](const Case& test) { return queries(test) > keys(test); }, "queries"),
          counted(
              "1 < L < S",
              [=](const Case& test) { return 1 < queries(test) && queries(test) < keys(test); },
              "queries"),
          counted("key tail", [=](const Case& test) { return has_tail(keys(test)); })};
}

Breaker unshared_size(const char* rule, std::vector<size_t> inputs, int64_t axis) {
  return always(rule, [=, inputs = std::move(inputs)](Choices& choices, Case& test) {
    nudge(choices, test.shape(choices.pick(inputs))[axis]);
  });
}

void break_head_groups(Choices& choices, Case& test) {
  test.inputs.resize(kAttentionMask);
  test.shape(1)[1] = test.shape(2)[1] = choices.pick({2, 4});
  test.shape(0)[1] = choices.pick({1, 3, 5});
}

bool break_mask_shape(Choices& choices, Case& test) {
  if (!has_mask(test)) return false;
  Dims& shape = test.shape(kAttentionMask);
  const int64_t keys = test.shape(1)[2];
  if (shape.empty() || choices.chance(25)) {
    shape.insert(shape.begin(), 5 - shape.size(), 1);
  } else {
    shape.back() = keys > 2 && choices.chance(50) ? keys - 1 : keys + 1;
  }
  return true;
}

bool break_mask_dtype(Choices&, Case& test) {
  if (has_mask(test))
    test.inputs.back().spec.dtype = test.dtype() == DType::f32 ? DType::f16 : DType::f32;
  return has_mask(test);
}

std::vector<Breaker> attention_breakers() {
  return {wrong_rank("Q, K and V are 4-D", 3),
          always("sizes other than B are at least 1",
                 [](Choices& choices, Case& test) {
                   const int64_t axis = choices.between(1, 3);
                   for (size_t input = choices.below(2); input < 3; ++input)
                     test.shape(input)[axis] = 0;
                 }),
          unshared_size("Q, K and V share B", {0, 1, 2}, 0),
          unshared_size("K and V share Hkv", {2}, 1),
          unshared_size("K and V share S", {2}, 2),
          unshared_size("Q and K share D", {0, 1}, 3),
          always("Hkv divides H", break_head_groups),
          {"the mask broadcasts to [B, H, L, S]", break_mask_shape},
          {"the mask is bool or has Q's dtype", break_mask_dtype},
          bad_enum("causal", {"TRUE", "", "LOWER_LEFT"}),
          bad_value("softcap is positive", "softcap", {int64_t{0}, -1.5}),
          not_positive("window"),
          always("a window needs causal", [](Choices& choices, Case& test) {
            test.attrs.erase("causal");
            test.attrs["window"] = choices.between(1, 4);
          })};
}

bool step_attention_attribute(Choices& choices, Case& test) {
  const int64_t roll = choices.between(0, 9);
  if (roll < 4) {
    test.attrs["causal"] = std::string(choices.pick({"UPPER_LEFT", "LOWER_RIGHT"}));
  } else if (roll < 5) {
    test.attrs.erase("window");
    return test.attrs.erase("causal") > 0;
  } else if (roll < 8) {
    test.attrs["window"] = choices.between(1, attention_size(test, 1, 2));
  } else if (test.attrs.erase("softcap") == 0) {
    test.attrs["softcap"] = choices.pick<int64_t>({5, 30, 50});
  }
  return true;
}

void resolve_scale(ResolvedAttributes& resolved) {
  const auto depth = static_cast<double>(std::max<int64_t>(attention_size(resolved.test, 0, 3), 1));
  resolved.values.try_emplace("scale", 1 / std::sqrt(depth));
}

Signature attention_signature() {
  return {.name = "attention",
          .dtypes = {kFloats, kFloats | DTypeSet{DType::boolean}},
          .inputs = {{"Q"}, {"K"}, {"V"}, {"mask", Operand::mask, Operand::optional, 1}},
          .attributes = {{"scale", AttributeSpec::real, AttributeSpec::optional},
                         {"softcap", AttributeSpec::real, AttributeSpec::optional},
                         {.name = "causal",
                          .type = AttributeSpec::choice,
                          .usual = std::string("NONE"),
                          .choices = {"NONE", "UPPER_LEFT", "LOWER_RIGHT"}},
                         {"window", AttributeSpec::integer, AttributeSpec::optional}}};
}

}  // namespace

Operator attention_operator() {
  return {.signature = attention_signature(),
          .oracle = composed::oracle_of(composed::kAttention),
          .drawing = {.small = draw_attention,
                      .layer = draw_attention_layer,
                      .weight = 8,
                      .breakers = attention_breakers(),
                      .adapt_fill = fill_attention,
                      .room = 96},
          .editing = {attention_extents, simpler_attention_forms,
                      [](const Case& test) { return rank_of(test, kAttentionMask) < 4 ? 3 : 0; },
                      [](const Case& test) {
                        return Input{{DType::boolean, Dims{test.shape(1)[2]}}};
                      },
                      step_attention_attribute},
          .features = {attention_features, attention_counted_features()},
          .resolve = resolve_scale};
}

}  // namespace opjury::harness
