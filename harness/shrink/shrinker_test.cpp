#include "harness/shrink/shrinker.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>

#include "harness/case/case_json.h"
#include "harness/generate/rapidcheck.h"
#include "harness/operators/common.h"
#include "harness/shrink/features.h"

namespace opjury::harness {
namespace {

// What the first few generated cases that show a fault shrink to.
std::set<std::string> shrunk_lines(const char* op, bool (*is_faulty)(const Problem&)) {
  const Generator generator({.ops = {op}, .shape_only_calls = false, .unknown_sizes = false});
  std::set<std::string> lines;
  for (int index = 0, found = 0; found < 6; ++index) {
    Case test = generator.at(4, index);
    if (const Problem problem(test); !problem.reference || problem.is_weak() || !is_faulty(problem))
      continue;
    shrink(test, is_faulty);
    lines.insert(case_line(test));
    ++found;
  }
  return lines;
}

TEST(Shrinker, FindsTheSmallestTail) {
  EXPECT_THAT(shrunk_lines("conv",
                           [](const Problem& problem) {
                             return problem.test.shape(1)[1] > 8 &&
                                    problem.test.shape(1)[1] % 8 != 0;
                           }),
              testing::ElementsAre("conv f32[1,9,1] f32[1,9,1]"));
}

TEST(Shrinker, KeepsOnlyTheAttributesThatMatter) {
  const auto is_faulty = [](const Problem& problem) {
    return integer_or(problem.test, "group", 1) > 1 && problem.test.inputs.size() == 3;
  };
  EXPECT_THAT(shrunk_lines("conv_transpose", is_faulty),
              testing::ElementsAre("conv_transpose[group=2] f32[1,2,1] f32[2,1,1] f32[2]"));
}

TEST(Shrinker, FindsASizeLimitExactly) {
  EXPECT_THAT(
      shrunk_lines("dot", [](const Problem& problem) { return problem.test.shape(0)[0] >= 1000; }),
      testing::ElementsAre("dot f32[1000] f32[1000]"));
}

TEST(Shrinker, KeepsTheValueThatMatters) {
  const auto has_nan = [](const Problem& problem) {
    return std::ranges::any_of(problem.inputs[0].reals,
                               [](double value) { return std::isnan(value); });
  };
  EXPECT_THAT(shrunk_lines("reduce_max", has_nan), testing::ElementsAre("reduce_max f32[1]"));
}

TEST(Shrinker, TakesEveryKindOfCaseToTheEndWithoutChangingItsRule) {
  const Generator generator({});
  for (int index = 0; index < 1200; ++index) {
    Case test = generator.at(5, index);
    const std::string rule = Problem(test).broken_rule;
    // Failing by a hash makes the shrinker wander through all its passes.
    shrink(test, [&](const Problem& problem) {
      return index % 16 != 0 || std::hash<std::string>()(case_line(problem.test)) % 2 == 0;
    });
    ASSERT_EQ(Problem(test).broken_rule, rule) << index;
  }
}

TEST(RapidCheck, ShrinksACounterexampleByTheSameMoves) {
  const Generator generator(
      {.ops = {"gemm"}, .invalid_calls = false, .shape_only_calls = false, .unknown_sizes = false});
  const auto is_deep = [](const Case& test) { return test.shape(1)[0] > 4; };
  for (uint64_t seed = 0, found = 0; found < 3; ++seed) {
    const rc::Shrinkable<Case> drawn = arbitrary_cases(generator)(rc::Random(seed));
    if (!is_deep(drawn.value())) continue;
    EXPECT_EQ(case_line(rc::shrinkable::findLocalMin(drawn, is_deep).first),
              "gemm f32[1,5] f32[5,1]");
    ++found;
  }
}

TEST(Signature, CoversOnlyCasesWithAllThatItNeeds) {
  const auto signature = [](const char* attrs, const char* x) {
    return Signature(
        Problem(parse_case(std::string(R"({"op": "max_pool", "attrs": {"kernel_shape": [2], )") +
                           attrs + R"(}, "inputs": [{"dtype": "f32", "shape": )" + x + "}]}")),
        false);
  };
  const Signature needed = signature(R"("dilations": [2])", "[1, 9, 3]");
  EXPECT_THAT(needed.needs(), testing::ElementsAre("dilations", "channels > 1", "kernel > 1"));
  EXPECT_TRUE(needed.covers(signature(R"("dilations": [3], "pads": [1, 0])", "[2, 17, 8]")));
  EXPECT_FALSE(needed.covers(signature(R"("dilations": [1])", "[2, 17, 8]")));
  EXPECT_FALSE(needed.covers(signature(R"("dilations": [3])", "[2, 8, 8]")));
}

}  // namespace

}  // namespace opjury::harness
