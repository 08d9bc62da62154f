// The index arithmetic that the host and the device share.

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>

#include "ops/cuda/gemm_steps.h"
#include "ops/cuda/loops.h"

namespace opjury::ops::cuda {
namespace {

TEST(Divisor, DividesNumbersOfEveryLength) {
  std::mt19937_64 random(1);
  const auto draw = [&] { return static_cast<int64_t>(random() >> (1 + random() % 63)); };
  for (int i = 0; i < 20000; ++i) {
    const int64_t value = i < 63 ? int64_t{1} << i : std::max<int64_t>(draw(), 1);
    for (const int64_t number : {draw(), value - 1, value, INT64_MAX / value * value, INT64_MAX}) {
      int64_t quotient = number;
      ASSERT_EQ(Divisor(value).take(quotient), number % value) << number << " / " << value;
      ASSERT_EQ(quotient, number / value) << number << " / " << value;
    }
  }
}

TEST(Walk, CoversEachElementOnceWithATailInEachRow) {
  const Dims shape{3, 1, 2, 7};
  const Dims strides{8, 5, int64_t{1} << 33, 1};
  const Loops loops = simplified(loops_over(shape, strides));
  ASSERT_TRUE(has_vectors(loops, 1, 4));
  std::multiset<int64_t> expected;
  for_each_offset(shape, strides, [&](int64_t offset) { expected.insert(offset); });
  std::multiset<int64_t> walked;
  const Walk walk = walk_of(loops, 4);
  for (int64_t step = 0; step < walk.steps; ++step) {
    const Place place = walk.at(step);
    for (int i = 0; i < place.count; ++i) walked.insert(place.offsets[0] + i);
  }
  EXPECT_EQ(walked, expected);
}

TEST(Walk, NumbersStepsPast32Bits) {
  const Walk walk = walk_of(simplified(loops_over({70000, 70001}, {70003, 1})));
  EXPECT_EQ(walk.at(walk.steps - 1).offsets[0], int64_t{69999} * 70003 + 70000);
}

// Each is an input position and the kernel position that meets it.
using Meetings = std::set<std::pair<int64_t, int64_t>>;

Meetings by_definition(const Slide& axis, Sliding sliding, int64_t output) {
  Meetings meetings;
  for (int64_t input = 0; input < axis.input; ++input) {
    const auto [window, reached] =
        sliding == Sliding::forward ? std::pair(output, input) : std::pair(input, output);
    for (int64_t k = 0; k < axis.kernel; ++k) {
      if (window * axis.stride + k * axis.dilation - axis.pad_begin == reached)
        meetings.emplace(input, k);
    }
  }
  return meetings;
}

Meetings by_taps(const Slide& axis, Sliding sliding, int64_t output) {
  const Taps taps =
      sliding == Sliding::forward ? axis.forward_taps(output) : axis.transposed_taps(output);
  Meetings meetings;
  for (int64_t i = 0; i < taps.count; ++i)
    meetings.emplace(taps.first_input + i * taps.input_step,
                     taps.first_weight + i * taps.weight_step);
  return meetings;
}

// For every output, as an implicit GEMM would gather it.
std::vector<Meetings> by_steps(const Slide& axis, Sliding sliding) {
  const Image line{.spatial = {0, 0, 1}};
  const GemmSteps table =
      gemm_steps(
          {.sliding = sliding, .axes = {{}, {}, axis}, .x = line, .y = line, .weights = line})
          .value();
  const auto stride = static_cast<int>(axis.stride);
  const ImplicitGemm gemm{.x = line,
                          .y = {.spatial = {0, 0, sliding == Sliding::forward ? 1 : stride}},
                          .inputs = {1, 1, static_cast<int>(axis.input)},
                          .strides = {1, 1, sliding == Sliding::forward ? stride : 1}};
  std::vector<Meetings> outputs(axis.output);
  for (const Phase& phase : table.phases) {
    for (int64_t number = 0; number < phase.pixels; ++number) {
      int64_t output = 0;
      const Pixel pixel = gemm.locate(phase, 0, number, output);
      const int first = phase.first_stage * steps_per_stage(4);
      for (int i = first; i < first + phase.stages * steps_per_stage(4); ++i) {
        if (pixel.reads(table.steps[i]))
          outputs.at(output).emplace(pixel.offset + table.steps[i].offset, table.row_offsets[i]);
      }
    }
  }
  return outputs;
}

TEST(Slide, TapsAndGemmStepsMeetTheInputsThatTheDefinitionDoes) {
  std::mt19937 random(1);
  const auto up_to = [&](int most) { return static_cast<int64_t>(1 + random() % most); };
  for (int i = 0; i < 2000; ++i) {
    Slide axis{up_to(9), up_to(12), up_to(6), up_to(6), up_to(6), up_to(9) - 1};
    axis.common_factor = std::gcd(axis.stride, axis.dilation);
    const Sliding sliding = i % 2 == 0 ? Sliding::forward : Sliding::transposed;
    const std::vector<Meetings> gathered = by_steps(axis, sliding);
    for (int64_t output = 0; output < axis.output; ++output) {
      ASSERT_EQ(by_taps(axis, sliding, output), by_definition(axis, sliding, output))
          << "axis " << i;
      ASSERT_EQ(gathered[output], by_definition(axis, sliding, output)) << "axis " << i;
    }
  }
}

TEST(Slide, AdaptiveCellsHoldWhereTheirProductsPass64Bits) {
  const int64_t cells = int64_t{1} << 40;
  const Taps last = Slide{.input = 3 * cells + 1, .output = cells}.adaptive_taps(cells - 1);
  EXPECT_EQ(last.first_input, 3 * cells - 3);
  EXPECT_EQ(last.count, 4);
}

}  // namespace
}  // namespace opjury::ops::cuda
