// The reference of a large case must be what the plain loops would give, bounds included.

#include "oracles/naive/blocked_sums.h"

#include <gtest/gtest.h>

#include <bit>

#include "harness/operators/calls.h"
#include "harness/problem/problem.h"
#include "harness/sources/generate/generator.h"

namespace opjury::harness {
namespace {

using naive::Summing;

std::vector<uint64_t> bits_of(const Problem& problem, Summing summing) {
  const Call& call = problem.call;
  const Reference reference =
      call.op == "gemm"
          ? naive::matrix_product(checked(call), problem.inputs, problem.outputs, summing)
          : naive::convolution(checked(call), problem.inputs, problem.outputs,
                               call.op == "conv_transpose", summing);
  const ReferenceOutput& y = reference.outputs[0];
  std::vector<uint64_t> bits;
  for (size_t i = 0; i < y.bounds.size(); ++i) {
    const Bound& bound = y.bounds[i];
    for (double part : {y.values.reals[i], bound.limit, bound.floor, bound.spread, bound.magnitude})
      bits.push_back(std::bit_cast<uint64_t>(part));
  }
  return bits;
}

TEST(BlockedSums, EqualThePlainLoopsToTheLastBit) {
  for (const char* op : {"conv", "conv_transpose", "gemm"}) {
    const Generator generator({.ops = {op}, .shape_only_calls = false, .unknown_sizes = false});
    int compared = 0;
    for (int index = 0; index < 600; ++index) {
      const Problem problem(generator.at(19, index));
      if (!problem.reference || problem.test.execution.spread > 1 ||
          !naive::can_sum_in_blocks(problem.inputs))
        continue;
      ASSERT_TRUE(bits_of(problem, Summing::blocked) == bits_of(problem, Summing::plain))
          << case_line(problem.test);
      ++compared;
    }
    EXPECT_GT(compared, 200) << op;
  }
}

TEST(BlockedSums, TakeWindowsThatAllDiffer) {
  const Problem problem(
      case_of({"conv",
               {{"pads", Dims{16, 16, 16, 16}}},
               {{DType::f32, Dims{1, 2, 17, 17}}, {DType::f32, Dims{5, 2, 17, 17}}}}));
  EXPECT_TRUE(bits_of(problem, Summing::blocked) == bits_of(problem, Summing::plain));
}

TEST(BlockedSums, LeaveSmallWideAndWildCallsToThePlainLoops) {
  const auto summing = [](DType dtype, double value, double products) {
    Values input(dtype, {1});
    input.reals = {value};
    return naive::summing_for({&input, 1}, products, 64);
  };
  EXPECT_EQ(summing(DType::f32, 1, 1e8), Summing::blocked);
  EXPECT_EQ(summing(DType::f32, 1, 1e6), Summing::plain);
  EXPECT_EQ(summing(DType::f64, 1, 1e8), Summing::plain);
  EXPECT_EQ(summing(DType::f32, INFINITY, 1e8), Summing::plain);
}

}  // namespace
}  // namespace opjury::harness
