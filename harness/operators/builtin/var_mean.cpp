#include <algorithm>

#include "harness/operators/builtin/common.h"

namespace opjury::harness {
namespace {

void draw_var_mean(Choices& choices, DType dtype, Case& test) {
  draw_one_input(choices, dtype, test);
  const int64_t rank = std::max<int64_t>(rank_of(test), 1);
  Dims axes = choices.permutation(rank);
  axes.resize(choices.chance(25) ? 0 : choices.between(1, rank));
  for (int64_t& axis : axes) axis = choices.either_end(axis, rank);
  choices.write(test.attrs, "axes", axes, axes.empty());
  const auto correction =
      choices.pick<Attribute>({int64_t{1}, int64_t{1}, int64_t{1}, int64_t{0}, int64_t{0},
                               int64_t{2}, int64_t{-1}, int64_t{5}, 0.5, 1.5});
  choices.write(test.attrs, "correction", correction, correction == Attribute(int64_t{1}));
  choices.write_flag(test.attrs, "keepdims", choices.chance(40));
}

// The bounds grow with the number of terms, until they hide a mean near 0 or a small spread.
std::optional<Structure> clearer_moments_fill(const Case& test) {
  constexpr int64_t kLongestCancellingSum = 1024;
  const int64_t results = element_count(*outputs_of(test.call()).front().shape);
  const int64_t terms = element_count(test.shape(0)) / std::max<int64_t>(results, 1);
  const bool is_special = test.fill.kind == FillKind::special;
  const uint64_t pattern = test.fill.seed % kStructures;
  // These two patterns of the special fill have an offset that takes no account of the terms.
  if (is_special && (pattern == 9 || pattern == 15)) return Structure::offset;
  const bool cancels = test.fill.kind == FillKind::exact || test.fill.kind == FillKind::real;
  if (cancels && terms > kLongestCancellingSum) return Structure::last_extremes;
  return std::nullopt;
}

std::vector<Case> simpler_var_mean_forms(const Case& test) {
  std::vector<Case> forms = without_each_axis(test);
  const Dims* axes = test.find<Dims>("axes");
  if (axes == nullptr) return forms;
  const int64_t rank = rank_of(test);
  for (int64_t dropped = 0; dropped < rank; ++dropped) {
    Dims& left = *forms[dropped].find<Dims>("axes");
    std::erase_if(left, [&](int64_t axis) { return axis == dropped || axis == dropped - rank; });
    for (int64_t& axis : left) axis = axis_after_drop(axis, dropped, rank);
  }
  for (size_t entry = 0; entry < axes->size(); ++entry)
    drop_entry(forms.emplace_back(test), "axes", entry);
  for (int64_t& axis : *forms.emplace_back(test).find<Dims>("axes")) {
    axis += axis < 0 ? std::max<int64_t>(rank, 1) : 0;
  }
  return forms;
}

std::vector<Feature> var_mean_features(const Case& test) {
  const Dims* axes = test.find<Dims>("axes");
  if (axes != nullptr && !axes->empty() && std::ranges::min(*axes) < 0) return {kNegativeAxis};
  return {};
}

void break_distinct_axes(Choices& choices, Case& test) {
  const int64_t rank = std::max<int64_t>(rank_of(test), 1);
  const int64_t axis = choices.between(0, rank - 1);
  test.attrs["axes"] = Dims{choices.either_end(axis, rank), choices.either_end(axis, rank)};
}

void break_axes_range(Choices& choices, Case& test) {
  test.attrs["axes"] = Dims{choices.axis_past(rank_of(test))};
}

// All those that are reduced, from 0 and ascending.
void resolve_axes(ResolvedAttributes& resolved) {
  if (resolved.outputs.empty()) return;
  const int64_t rank = rank_of(resolved.test);
  Dims& axes = std::get<Dims>(resolved.values.at("axes"));
  for (int64_t& axis : axes) axis += axis < 0 ? rank : 0;
  if (axes.empty() || rank == 0) axes = axis_order(Dims(rank, 0));
  std::ranges::sort(axes);
}

}  // namespace

Operator var_mean_operator() {
  const AttributeSpec axes{
      .name = "axes", .type = AttributeSpec::list, .usual = Dims{}, .fields = {&OpjuryCall::list}};
  const AttributeSpec correction{"correction",
                                 AttributeSpec::real,
                                 AttributeSpec::defaulted,
                                 int64_t{1},
                                 {&OpjuryCall::correction}};
  return {.signature = {.name = "var_mean",
                        .dtypes = {kFloats | kComplex},
                        .outputs = {{"variance"}, {"mean"}},
                        .attributes = {axes, correction,
                                       flag_attribute("keepdims", &OpjuryCall::keepdims)}},
          .oracle = naive::kVarMean,
          .drawing = {.small = draw_var_mean,
                      .weight = 2,
                      .breakers = {bad_flag("keepdims"),
                                   always("no axis is repeated", break_distinct_axes),
                                   always("the axis is in range", break_axes_range)},
                      .clearer_fill = clearer_moments_fill},
          .editing = {first_input_extents, simpler_var_mean_forms},
          .features = {var_mean_features,
                       {counted_attribute("axes"), counted_attribute("correction"),
                        counted_attribute("keepdims")}},
          .resolve = resolve_axes};
}

}  // namespace opjury::harness
