#include <cmath>

#include "harness/case/fill_bits.h"
#include "harness/operators/builtin/common.h"
#include "oracles/composed/composition.h"

namespace opjury::harness {
namespace {

int64_t row_axis(const Case& test) { return axis_from_front(test, rank_of(test)); }

int64_t row_length(const CallFacts& facts) { return facts.test.shape(0)[row_axis(facts.test)]; }

void draw_softmax(Choices& choices, DType dtype, Case& test) {
  Dims shape = choices.shape(1, 4);
  const int64_t rank = std::ssize(shape);
  const int64_t axis = choices.chance(50) ? rank - 1 : choices.between(0, rank - 1);
  if (choices.chance(12)) {
    // A row that takes a kernel more than one block.
    for (int64_t& size : shape) size = std::min<int64_t>(size, 2);
    shape[axis] = choices.edge_size(8192);
  } else if (choices.chance(40)) {
    shape[axis] = choices.edge_size();
  }
  const int64_t written = choices.either_end(axis, rank);
  choices.write(test.attrs, "axis", written, axis == rank - 1);
  choices.write_flag(test.attrs, "log", choices.chance(40));
  add_input(test, dtype, shape);
}

// The logits of a classifier or a language model, or the scores of an attention.
void draw_softmax_layer(Choices& choices, DType dtype, Case& test) {
  const int64_t tokens = choices.pick({49, 77, 128, 197});
  const Dims scores{1, choices.pick({3, 8, 12}), choices.chance(50) ? 1 : tokens, tokens};
  const Dims logits{choices.pick({1, 1, 2, 3}),
                    choices.pick({1000, 21843, 30522, 32000, 50257, 128256, 151936})};
  choices.write_flag(test.attrs, "log", choices.chance(40));
  add_input(test, dtype, choices.chance(30) ? scores : logits);
}

// Plain fills spread so far that one weight is nearly all. These are flatter, or shifted to where
// exp overflows or vanishes, or masked from the start of each row.
void fill_logits(const Case& test, size_t input, Values& values) {
  if (values.size() == 0) return;
  const auto roll = [&](uint64_t counter, uint64_t bound) {
    return fill_bits(test.fill.seed, input + 1, counter) % bound;
  };
  const int64_t length = values.shape[row_axis(test)];
  const int64_t step = row_major_strides(values.shape)[row_axis(test)];
  const bool is_special = test.fill.kind == FillKind::special;
  const double scale = is_special ? 1 : std::array{1.0, 0.125, 0.125, 0.015625}[roll(0, 4)];
  const double shift = std::array{0, 0, 0, 0, 0, 0, 128, -128, 1024, -1024}[roll(1, 10)];
  // Models also mask with a large finite value, which may fill a whole row.
  const double mask = roll(6, 3) == 0 ? std::array{-1e4, -1e9, -1e30}[roll(7, 3)] : -INFINITY;
  const int64_t masked = roll(2, 2) == 0 ? length - (std::isinf(mask) ? 1 : 0) : roll(3, length);
  const bool masks = is_special && roll(4, 3) == 0;
  for (int64_t i = 0; i < values.size(); ++i) {
    double& value = values.reals[i];
    value = value * scale + (is_special ? 0 : shift);
    // A row with a NaN or +inf is not judged, so it is kept for only a few fills.
    const bool spoils_row = !(value < INFINITY) && roll(5, 4) > 0;
    if (spoils_row) value = -INFINITY;
    if (masks && i / step % length < masked) value = mask;
  }
}

std::vector<Extent> softmax_extents(const Case& test) {
  std::vector<Extent> extents;
  for (int64_t axis = 0; axis < rank_of(test); ++axis)
    add_extent(extents, test, axis == row_axis(test) ? kPlainSize : kBatch, {Site::size(0, axis)});
  return extents;
}

void make_scalar(Choices&, Case& test) {
  test.shape(0).clear();
  test.attrs.erase("axis");
}

std::vector<CountedFeature> softmax_counted_features() {
  return {counted_attribute("log"),
          counted_negative_axis(),
          {"earlier axis",
           [](const CallFacts& facts) { return row_axis(facts.test) < rank_of(facts.test) - 1; }},
          {"row tail", [](const CallFacts& facts) { return has_tail(row_length(facts)); }},
          {"row past 1024", [](const CallFacts& facts) { return row_length(facts) > 1024; }}};
}

}  // namespace

Operator softmax_operator() {
  AttributeSpec axis = axis_attribute(-1);
  axis.phrase = "an axis before the last";
  return {.signature = {.name = "softmax",
                        .dtypes = {kFloats},
                        .attributes = {axis, {"log", AttributeSpec::flag}}},
          .oracle = composed::oracle_of(composed::kSoftmax),
          .drawing = {.small = draw_softmax,
                      .late_layer = draw_softmax_layer,
                      .weight = 3,
                      .breakers = {always("the rank is at least 1", make_scalar),
                                   axis_out_of_range(), bad_flag("log")},
                      .adapt_fill = fill_logits},
          .editing = {softmax_extents, simpler_axis_forms,
                      [](const Case& test) { return row_axis(test) > 0 ? 1 : 0; }},
          .features = {negative_axis_feature, softmax_counted_features()},
          .may_run_in_place = true};
}

}  // namespace opjury::harness
