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

// Attributes and operands are looked up by name. This kernel may be told to ignore `log`.
testing::AssertionResult softmax_survives(const char* ops, bool reads_log) {
  return opjury::SurvivesFuzzing(
      {.ops = ops, .ranks = "1", .layouts = "row_major", .cases = 200, .generator = 5},
      [=](const OpjuryCall& call, const OpjuryTensor* outputs) {
        const auto* x = static_cast<const float*>(opjury_input(&call, "X")->data);
        auto* y = static_cast<float*>(opjury_output(&call, outputs, "Y")->data);
        const int64_t count = outputs[0].shape[0];
        const bool is_log = reads_log && opjury_integer(&call, "log") != 0;
        const double most = count > 0 ? *std::max_element(x, x + count) : 0;
        double sum = 0;
        for (int64_t i = 0; i < count; ++i) sum += std::exp(x[i] - most);
        for (int64_t i = 0; i < count; ++i) {
          const double logarithm = x[i] - most - std::log(sum);
          y[i] = static_cast<float>(is_log ? logarithm : std::exp(logarithm));
        }
        return OPJURY_OK;
      });
}

TEST(Softmax, SurvivesFuzzing) { EXPECT_TRUE(softmax_survives("softmax+log", true)); }

TEST(Softmax, GetsLogOnlyIfItAsks) {
  EXPECT_TRUE(softmax_survives("softmax", false));
  EXPECT_FALSE(softmax_survives("softmax+log", false));
}

}  // namespace
