#include <algorithm>
#include <cmath>

#include "harness/case/fill_bits.h"
#include "harness/operators/builtin/common.h"

namespace opjury::harness {
namespace {

void draw_bernoulli(Choices& choices, DType dtype, Case& test) {
  draw_one_input(choices, dtype, test);
  // Only many draws can show a distribution to be wrong.
  if (choices.chance(30)) test.shape(0) = {choices.edge_size(), choices.edge_size(512)};
  const int64_t seed =
      choices.pick<int64_t>({0, choices.between(1, 999), -1, int64_t{1} << 32, INT64_MAX});
  choices.write(test.attrs, "seed", seed, seed == 0);
}

void fill_probabilities(const Case& test, size_t input, Values& values) {
  const FloatFormat format = float_format(values.dtype);
  const double edges[] = {0, 1, 0, 1, format.smallest, format.roundoff, 1 - format.roundoff, 0.5};
  const bool is_constant = test.fill.seed % 4 == 3;
  for (size_t i = 0; i < values.reals.size(); ++i) {
    const uint64_t bits = fill_bits(test.fill.seed, input, is_constant ? 0 : i);
    if (test.fill.kind == FillKind::exact) values.reals[i] = static_cast<double>(bits % 9) / 8;
    if (test.fill.kind == FillKind::real) values.reals[i] = std::ldexp(bits >> 11, -53);
    if (test.fill.kind == FillKind::special) values.reals[i] = edges[bits % std::size(edges)];
    if (test.fill.kind != FillKind::structured) continue;
    // Equal values stay equal, and zeros and tiny ones stay as they are.
    const double size = std::isnan(values.reals[i]) ? 1 : std::abs(values.reals[i]);
    values.reals[i] = size > 1 ? 1 / size : size;
  }
}

bool break_probability(Choices& choices, Case& test) {
  Values values(test.dtype(), test.shape(0));
  if (values.size() == 0 || values.size() > 256) return false;
  const double step = 2 * float_format(values.dtype).roundoff;
  std::ranges::fill(values.reals, 0.5);
  const uint64_t element = choices.below(values.size());
  values.reals[element] = choices.pick<double>({1 + step, -step, 2, NAN});
  test.inputs[0].data = values;
  return true;
}

}  // namespace

Operator bernoulli_operator() {
  return {.signature = {.name = "bernoulli",
                        .dtypes = {kFloats},
                        .attributes = {{"seed",
                                        AttributeSpec::integer,
                                        AttributeSpec::defaulted,
                                        int64_t{0},
                                        {&OpjuryCall::seed}}}},
          .oracle = naive::kBernoulli,
          .drawing = {.small = draw_bernoulli,
                      .breakers = {{"a probability is in [0, 1]", break_probability}},
                      .adapt_fill = fill_probabilities},
          .editing = {first_input_extents, without_each_axis},
          .may_run_in_place = true};
}

}  // namespace opjury::harness
