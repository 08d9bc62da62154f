#include <gtest/gtest.h>
#include <opjury/gtest.h>

#include <algorithm>
#include <cmath>

namespace {

void absolute_values(const float* x, float* y, int64_t count) {
  for (int64_t i = 0; i < count; ++i) y[i] = std::fabs(x[i]);
}

// The same in steps of four, and with no thought for the tail.
void absolute_values_by_four(const float* x, float* y, int64_t count) {
  absolute_values(x, y, count / 4 * 4);
}

testing::AssertionResult survives(void (*kernel)(const float*, float*, int64_t),
                                  int generator = 5) {
  return opjury::SurvivesFuzzing(
      {.ops = "abs", .dtypes = "f32", .ranks = "1", .layouts = "row_major", .generator = generator},
      [=](const OpjuryCall& call, const OpjuryTensor* outputs) {
        kernel(static_cast<const float*>(call.inputs[0].data), static_cast<float*>(outputs[0].data),
               outputs[0].shape[0]);
        return OPJURY_OK;
      });
}

TEST(AbsoluteValues, SurvivesFuzzing) { EXPECT_TRUE(survives(absolute_values)); }

TEST(AbsoluteValues, AForgottenTailIsFound) {
  const testing::AssertionResult result = survives(absolute_values_by_four);
  EXPECT_FALSE(result);
  EXPECT_NE(std::string(result.message()).find("unwritten_output"), std::string::npos);
}

TEST(AbsoluteValues, OnlyTheNewerGeneratorReachesALongAxis) {
  const auto stops_early = [](const float* x, float* y, int64_t count) {
    absolute_values(x, y, std::min<int64_t>(count, 1 << 20));
  };
  EXPECT_FALSE(survives(stops_early));
  EXPECT_TRUE(survives(stops_early, opjury::FuzzOptions{}.generator));
}

TEST(AbsoluteValues, ACrashFailsTheAssertionAndNotTheProgram) {
  const testing::AssertionResult result =
      survives([](const float*, float*, int64_t) { std::abort(); });
  EXPECT_FALSE(result);
  EXPECT_NE(std::string(result.message()).find("crash in abs"), std::string::npos);
}

}  // namespace
