#include "harness/sources/generate/corners.h"

#include <gmock/gmock.h>

#include "harness/problem/buffers.h"
#include "harness/problem/fill.h"
#include "harness/problem/limits.h"
#include "harness/problem/problem.h"
#include "harness/sources/files/case_json.h"

namespace opjury::harness {
namespace {

using testing::IsSupersetOf;

SeededCases corner_cases(const Scope& scope) { return released_generator(5, {scope}); }

// The valid ones that run, among the first `count`.
std::vector<Case> running_cases(const Scope& scope, int count) {
  const SeededCases cases = corner_cases(scope);
  std::vector<Case> running;
  for (int index = 0; index < count; ++index) {
    Case test = cases(1, index);
    if (test.name.empty() && !test.infer_only) running.push_back(std::move(test));
  }
  return running;
}

TEST(Corners, ARunStartsWithEachOperatorsSmallestCall) {
  const SeededCases cases = corner_cases({core_operators()});
  std::set<std::string> ops;
  for (size_t index = 0; index < core_operators().size(); ++index) {
    const Case test = cases(7, index);
    ops.insert(test.op);
    for (const Input& input : test.inputs)
      EXPECT_EQ(element_count(*input.spec.shape), 1) << case_text(test);
    EXPECT_EQ(Problem(test).broken_rule, "") << case_text(test);
  }
  EXPECT_EQ(ops, core_operators());
}

// About one in 700 of these is drawn with a step that would make its output vast.
TEST(Corners, TheSmallCallsOfTransposedWindowsCanBeRun) {
  constexpr uint64_t kPeriod = 17;
  for (const char* op : {"conv_transpose", "conv_transpose_grad"}) {
    const SeededCases cases = corner_cases({{op}});
    for (uint64_t index = 0; index < 2000 * kPeriod; index += kPeriod) {
      const Case test = cases(1, index);
      ASSERT_TRUE(is_within(test, {})) << case_text(test);
    }
  }
}

TEST(Corners, GemmGetsEverySmallSizeTileCountAndThreadCount) {
  std::set<Dims> small;
  std::set<int64_t> tile_counts;
  std::set<int64_t> threads;
  for (const Case& test : running_cases({{"gemm"}, {DType::f32}}, 5000)) {
    const Dims sizes{test.shape(0)[0], test.shape(0)[1], test.shape(1)[1]};
    if (std::ranges::min(sizes) > 0 && std::ranges::max(sizes) <= 3) small.insert(sizes);
    for (int64_t size : sizes) tile_counts.insert((size + 63) / 64);
    threads.insert(test.execution.threads);
  }
  EXPECT_EQ(small.size(), 27);
  EXPECT_THAT(tile_counts, IsSupersetOf({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}));
  EXPECT_THAT(threads, IsSupersetOf({2, 3, 4, 5, 6, 7, 8, 16}));
  EXPECT_GT(*threads.rbegin(), 16);
}

TEST(Corners, EveryOperatorGetsEachCornerThatItHas) {
  const std::map<std::string, std::vector<std::string>> beyond_a_long_size{
      {"gemm", {"long M", "long K"}},
      {"conv", {"long batch", "long channels", "long filters"}},
      {"max_pool", {"long batch", "long channels"}}};
  for (const Operator& op : operators()) {
    std::set<std::string> seen;
    for (const Case& test : running_cases({{op.name()}}, 3300)) {
      ASSERT_TRUE(outputs_if_valid(test)) << case_text(test);
      ASSERT_NO_THROW(check_limits(test, {})) << case_text(test);
      const Buffers& buffers = test.execution.buffers;
      ASSERT_EQ(fitting_buffers(test), buffers) << case_text(test);
      if (!buffers.same.empty()) seen.insert("same buffer");
      if (buffers.in_place) seen.insert("in place");
      if (!buffers.reversed.empty()) seen.insert("reversed");
      for (const Extent& extent : extents_of(test)) {
        if (extent.value <= 1 << 19) continue;
        seen.insert("long " + std::string(extent.role.name));
        if (extent.value > 1 << 20) seen.insert("past 2^20");
        if (std::ranges::any_of(test.inputs, [&](const Input& input) {
              return element_count(*input.spec.shape) >= 2 * extent.value;
            }))
          seen.insert("beside others");
      }
    }
    std::vector<std::string> wanted{"reversed", "past 2^20"};
    if (op.name() != "dot") wanted.emplace_back("beside others");
    if (op.signature.most_inputs() > 1) wanted.emplace_back("same buffer");
    if (op.may_run_in_place) wanted.emplace_back("in place");
    if (const auto more = beyond_a_long_size.find(op.name()); more != beyond_a_long_size.end())
      wanted.insert(wanted.end(), more->second.begin(), more->second.end());
    EXPECT_THAT(seen, IsSupersetOf(wanted)) << op.name();
  }
}

TEST(Corners, CasesStayWithinAScopeAndSurviveJson) {
  const Scope scope{{"conv", "abs", "concat"}, {DType::f16}, {4}, {Layout::channels_last}};
  for (const Case& test : running_cases(scope, 1500)) {
    ASSERT_TRUE(scope.has_rank(test) && test.dtype() == DType::f16) << case_text(test);
    ASSERT_EQ(scope.layout_of(test.call().inputs), Layout::channels_last) << case_text(test);
    const Case read = parse_case(case_text(test));
    ASSERT_EQ(read.execution, test.execution) << case_text(test);
    ASSERT_EQ(read.fill, test.fill) << case_text(test);
  }
}

TEST(Corners, FewerVariancesHideInTheirBounds) {
  const auto vague_cases = [](int version) {
    const SeededCases cases = released_generator(version, {{{"var_mean"}, {DType::f32}}});
    int count = 0;
    for (int index = 0; index < 400; ++index) {
      const Problem problem(cases(1, index));
      const auto is_vague = [](const ReferenceOutput& output) {
        return insight_of(output) == Insight::vague &&
               std::ranges::all_of(output.bounds, &Bound::is_judged);
      };
      if (!problem.reference || std::ranges::none_of(problem.reference->outputs, is_vague))
        continue;
      EXPECT_TRUE(problem.is_weak()) << case_text(problem.test);
      ++count;
    }
    return count;
  };
  EXPECT_LT(3 * vague_cases(5), vague_cases(4));
}

// Saved cases depend on these values. A change needs a new fill version, beside this one.
TEST(Corners, TheStructuredFillIsPinned) {
  uint64_t hash = 0;
  for (DType dtype : {DType::f32, DType::bf16, DType::c128, DType::i8, DType::i64}) {
    Case test{
        "stack", {{"axis", int64_t{0}}}, {{{dtype, Dims{2, 4, 5}}}, {{dtype, Dims{2, 4, 5}}}}};
    for (uint64_t seed = 0; seed < 40 * kStructures; ++seed) {
      test.fill = {FillKind::structured, seed << 24 | seed};
      for (const Values& values : input_values(test, true)) {
        for (double value : values.reals)
          hash = fill_bits(hash, std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value), 0);
        for (int64_t value : values.integers) hash = fill_bits(hash, value, 0);
      }
    }
  }
  EXPECT_EQ(hash, 5563880470455712676U);
}

}  // namespace
}  // namespace opjury::harness
