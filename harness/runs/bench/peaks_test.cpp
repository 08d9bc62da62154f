#include "harness/runs/bench/peaks.h"

#include <gtest/gtest.h>

namespace opjury::harness {
namespace {

Work work_of_floats(const char* op, const std::vector<Dims>& shapes, Attributes attrs = {}) {
  Case test{op, std::move(attrs)};
  for (const Dims& shape : shapes) test.inputs.push_back({{DType::f32, shape}});
  return work_of(Problem(test));
}

TEST(Work, OfAGradientHasEachProductTwice) {
  EXPECT_EQ(work_of_floats("matmul", {{7, 2, 3}, {3, 5}}).multiply_adds, 7 * 2 * 3 * 5);
  EXPECT_EQ(work_of_floats("matmul_grad", {{7, 2, 3}, {3, 5}, {7, 2, 5}}).multiply_adds,
            2 * 7 * 2 * 3 * 5);
  // Two of the 12 taps lie in the padding.
  EXPECT_EQ(work_of_floats("conv_grad", {{1, 2, 4}, {5, 2, 3}, {1, 5, 4}}, {{"pads", Dims{1, 1}}})
                .multiply_adds,
            2 * 2 * 5 * 10);
}

TEST(Work, OfAttentionCountsTheKeysThatEachQuerySees) {
  std::vector<Dims> shapes{{2, 4, 3, 8}, {2, 2, 5, 8}, {2, 2, 5, 6}};
  const auto scores = [&](const Attributes& attrs) {
    return work_of_floats("attention", shapes, attrs).multiply_adds / (2 * 4 * (8 + 6));
  };
  EXPECT_EQ(scores({}), 3 * 5);
  EXPECT_EQ(scores({{"causal", std::string("UPPER_LEFT")}}), 1 + 2 + 3);
  EXPECT_EQ(scores({{"causal", std::string("LOWER_RIGHT")}, {"window", int64_t{4}}}), 3 + 4 + 4);
  shapes.push_back({2, 4, 3, 6});
  EXPECT_EQ(work_of_floats("attention_grad", shapes).multiply_adds,
            2 * 4 * 3 * 5 * (3 * 8 + 2 * 6));
}

TEST(Work, LeavesOutTheBytesOfAnInputThatOnlyGivesAShape) {
  const auto floats_moved = [](const char* op) {
    return work_of_floats(op, {{1, 1, 8}, {1, 1, 7}}, {{"kernel_shape", Dims{2}}}).copied_bytes / 2;
  };
  EXPECT_EQ(floats_moved("max_pool_grad"), 8 + 7 + 8);
  EXPECT_EQ(floats_moved("avg_pool_grad"), 7 + 8);
}

}  // namespace
}  // namespace opjury::harness
