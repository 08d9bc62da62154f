#include "harness/findings/shrink/shrinker.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>

#include "harness/operators/calls.h"
#include "harness/problem/features.h"
#include "harness/sources/files/case_json.h"
#include "harness/sources/generate/generator.h"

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
    return checked(problem.call).integer("group") > 1 && problem.test.inputs.size() == 3;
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

TEST(Fingerprint, CoversOnlyCasesWithAllThatItNeeds) {
  const auto fingerprint = [](const char* attrs, const char* x) {
    return Fingerprint(
        Problem(parse_case(std::string(R"({"op": "max_pool", "attrs": {"kernel_shape": [2], )") +
                           attrs + R"(}, "inputs": [{"dtype": "f32", "shape": )" + x + "}]}")),
        false);
  };
  const Fingerprint needed = fingerprint(R"("dilations": [2])", "[1, 9, 3]");
  EXPECT_THAT(needed.needs(), testing::ElementsAre("dilations", "channels > 1", "kernel > 1"));
  EXPECT_TRUE(needed.covers(fingerprint(R"("dilations": [3], "pads": [1, 0])", "[2, 17, 8]")));
  EXPECT_FALSE(needed.covers(fingerprint(R"("dilations": [1])", "[2, 17, 8]")));
  EXPECT_FALSE(needed.covers(fingerprint(R"("dilations": [3])", "[2, 8, 8]")));
}

}  // namespace

}  // namespace opjury::harness
