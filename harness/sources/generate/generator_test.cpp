#include "harness/sources/generate/generator.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "harness/operators/calls.h"
#include "harness/problem/features.h"
#include "harness/problem/spread.h"
#include "harness/sources/files/case_json.h"

namespace opjury::harness {
namespace {

using naive::Axis;

std::vector<Case> sample(const Scope& scope, int64_t count) {
  const Generator generator(scope);
  std::vector<Case> cases;
  cases.reserve(count);
  for (int64_t index = 0; index < count; ++index) cases.push_back(generator.at(1, index));
  return cases;
}

// The classes that a valid convolution or pool falls in.
void add_window_classes(const Case& test, Features& classes) {
  const auto note = [&](bool holds, const char* name) {
    if (holds) classes.insert(name);
  };
  const naive::Geometry geometry = geometry_of(test.actual_call());
  for (const Axis& axis : geometry.axes) {
    const Axis& first = geometry.axes.front();
    const naive::Size last_start = naive::Size(axis.output - 1) * axis.stride - axis.begin;
    note(
        axis.stride != first.stride && axis.dilation != first.dilation && axis.begin != first.begin,
        "axes differ");
    note(axis.begin != axis.end, "ends differ");
    note(axis.stride > 1 && axis.dilation > 1 && axis.begin > 0, "three attributes at once");
    note(axis.begin >= axis.kernel, "pad past the kernel");
    note(axis.begin > axis.output, "pad past the output");
    note(axis.stride > axis.kernel, "stride past the kernel");
    note(axis.stride > INT32_MAX - 2 && !test.infer_only, "attribute near 2^31");
    note(axis.input + axis.end < last_start + axis.extent(), "last window overhangs");
    note(!(last_start < axis.input), "last window starts in the pad");
  }
  note(geometry.batch == 0, "empty batch");
  note(geometry.batch > 1, "batch");
  const int64_t channels = geometry.channels / geometry.group;
  note(geometry.group > 1 && channels == 1, "depthwise");
  note(geometry.group > 1 && channels > 1 && geometry.output_channels > geometry.group,
       "wide groups");
  classes.insert(std::to_string(channels) + " channels");
}

Features classes_reached(const std::string& op, int64_t count) {
  Features classes;
  for (const Case& test : sample({.ops = {op}}, count)) {
    if (!test.name.empty()) continue;
    const Problem problem(test);
    classes.merge(matrix_features(problem));
    if (operator_of(test).window) add_window_classes(test, classes);
    classes.insert(std::to_string(test.inputs.size()) + " inputs");
    for (const Extent& extent : extents_of(test)) {
      if (extent.value >= 65535 && problem.runs) classes.insert("size past 65534");
      if (extent.value > INT32_MAX) classes.insert("size past 2^31");
    }
  }
  return classes;
}

std::vector<std::string> common_classes() {
  return {"channels-last input",
          "permuted input",
          "gapped input",
          "overlapping input",
          "odd size-1 strides",
          "strided out",
          "empty input",
          "NaN",
          "infinity",
          "subnormals",
          "long mantissas",
          "threads",
          "split_finely",
          "buffer placement",
          "unknown sizes",
          "unknown rank",
          "size past 65534",
          "size past 2^31",
          "f64",
          "f16",
          "bf16"};
}

std::vector<std::string> window_classes(std::vector<std::string> more) {
  std::vector<std::string> classes = common_classes();
  classes.insert(classes.end(), more.begin(), more.end());
  classes.insert(classes.end(),
                 {"axes differ", "ends differ", "three attributes at once", "pad past the kernel",
                  "pad past the output", "stride past the kernel", "attribute near 2^31",
                  "auto_pad=VALID", "auto_pad=SAME_UPPER", "auto_pad=SAME_LOWER",
                  "other letter case", "unbatched", "3-D", "batch", "empty batch"});
  for (int width : {4, 8, 16, 32, 64}) {
    for (int channels = width - 1; channels <= width + 1; ++channels)
      classes.push_back(std::to_string(channels) + " channels");
  }
  return classes;
}

TEST(Reach, Conv) {
  EXPECT_THAT(classes_reached("conv", 4000),
              testing::IsSupersetOf(window_classes({"depthwise", "wide groups", "bias"})));
}

TEST(Reach, ConvTranspose) {
  EXPECT_THAT(classes_reached("conv_transpose", 4000),
              testing::IsSupersetOf(
                  window_classes({"depthwise", "wide groups", "output_padding", "output_shape"})));
}

TEST(Reach, MaxPool) {
  EXPECT_THAT(
      classes_reached("max_pool", 4000),
      testing::IsSupersetOf(window_classes(
          {"last window overhangs", "last window starts in the pad", "return_indices", "i64"})));
}

TEST(Reach, AvgPool) {
  EXPECT_THAT(classes_reached("avg_pool", 4000),
              testing::IsSupersetOf(window_classes(
                  {"last window overhangs", "count_include_pad", "divisor_override"})));
}

TEST(Reach, ConcatAndStack) {
  std::vector<std::string> classes = common_classes();
  classes.insert(classes.end(),
                 {"1 inputs", "2 inputs", "5 inputs", "33 inputs", "negative axis", "c128", "u8"});
  for (const char* op : {"concat", "stack"})
    EXPECT_THAT(classes_reached(op, 3000), testing::IsSupersetOf(classes)) << op;
}

TEST(Generator, CasesAreValidOrBreakTheRuleThatTheyNameAndEveryRuleIsBroken) {
  for (const Operator& op : operators()) {
    std::set<std::string> unbroken;
    for (const Breaker& breaker : all_breakers(op, {})) unbroken.insert(breaker.rule);
    for (const Case& test : sample({.ops = {op.name()}}, 600 * op.drawing.weight)) {
      // Such an operator's references would take most of this test's time.
      if (test.name.empty() && op.drawing.room > 1) {
        ASSERT_TRUE(outputs_if_valid(test)) << case_text(test);
        continue;
      }
      const Problem problem(test);
      // The values are the fill's, which may happen to give a matrix a row of zeros.
      if (test.name.empty() && test.op == "inverse" &&
          problem.validity == Validity::invalid_values) {
        continue;
      }
      ASSERT_EQ(problem.broken_rule.empty() ? "" : "invalid: " + problem.broken_rule, test.name)
          << case_text(test);
      unbroken.erase(problem.broken_rule);
    }
    // A scalar output cannot overlap, and no vector has too many elements.
    const bool gives_scalar = op.name() == "dot" || op.name().starts_with("reduce");
    if (gives_scalar) unbroken.erase("an output's strides do not overlap");
    if (op.name() == "dot") unbroken.erase("sizes are at most 2^63 - 1");
    EXPECT_THAT(unbroken, testing::IsEmpty()) << op.name();
  }
}

TEST(Generator, WeakCasesAreRare) {
  const std::vector<Case> cases = sample({}, 3000);
  EXPECT_LT(std::ranges::count_if(cases, [](const Case& test) { return Problem(test).is_weak(); }),
            150);
}

TEST(Generator, ExactSumsLeaveNoTolerance) {
  const Generator generator({{"conv", "conv_transpose", "gemm", "dot"},
                             kWideFloats,
                             {},
                             {Layout::strided},
                             false,
                             false,
                             false});
  for (int index = 0; index < 500; ++index) {
    Case test = generator.at(3, index);
    test.fill.kind = FillKind::exact;
    for (Input& input : test.inputs) input.data.reset();
    const Problem problem(test);
    ASSERT_THAT(problem.reference->outputs[0].bounds,
                testing::Each(testing::Field(&Bound::limit, 0)))
        << case_text(test);
  }
}

TEST(Generator, StaysWithinAScope) {
  const Scope scope{{"conv", "abs"}, {DType::f16}, {4}, {Layout::channels_last}, true,
                    false,           false,        true};
  for (const Case& test : sample(scope, 1000)) {
    const Problem problem(test);
    ASSERT_TRUE(scope.has_op(test.op) && problem.runs && scope.has_rank(test)) << case_text(test);
    ASSERT_TRUE(test.inputs.empty() || test.dtype() == DType::f16) << case_text(test);
    ASSERT_EQ(scope.layout_of(problem.call.inputs, problem.out_buffers), Layout::channels_last)
        << case_text(test);
  }
}

TEST(Generator, GoesJustPastEveryPowerOfTwoInEachRole) {
  std::map<std::string_view, std::set<int64_t>> sizes;
  const Generator generator({.ops = {"conv"}});
  for (int64_t index = 0; index < 60'000; ++index) {
    const Case test = generator.at(1, index);
    if (!test.name.empty() || test.infer_only) continue;
    for (const Extent& extent : extents_of(test)) sizes[extent.role.name].insert(extent.value);
  }
  for (const char* role : {"size", "batch", "channels", "filters"}) {
    for (int power = 2; power <= 17; ++power)
      EXPECT_TRUE(sizes[role].contains((1 << power) + 1)) << role << " past 2^" << power;
  }
}

// The longest lists are too rare to wait for, so this takes the choices that lead to them.
TEST(Generator, JoinsJustPastEveryPowerOfTwoOfInputs) {
  for (int power = 7; power <= 17; ++power) {
    int draws = 0;
    ChoicesBy choices(
        [&](uint64_t bound) { return ++draws > 2 && draws <= power - 5 ? bound - 1 : 0; });
    Case test{"stack"};
    operator_of(test).drawing.small(choices, DType::f32, test);
    EXPECT_EQ(test.inputs.size(), (1 << power) + 1);
  }
}

TEST(Generator, TheHugeTierPassesTwoToThe31) {
  const Generator generator({}, Tier::huge);
  int64_t far = 0;
  int64_t spread = 0;
  for (int64_t index = 0; index < 3000; ++index) {
    const Case test = generator.at(1, index);
    const Call call = test.execution.spread > 1 ? spread_call(test) : test.call();
    const bool is_far = widest_span(call) > 0x1p31;
    ASSERT_TRUE(is_far || test.execution.spread == 1) << case_text(test);
    far += is_far ? 1 : 0;
    spread += test.execution.spread > 1 ? 1 : 0;
  }
  EXPECT_GT(far, 1500);
  EXPECT_GT(spread, 1);
}

TEST(Generator, AnEarlierCallIsValidAndNearlyTheSame) {
  int64_t same_shapes = 0;
  int64_t other_attributes = 0;
  int64_t empty = 0;
  for (const Case& test : sample({.ops = {"conv"}}, 2000)) {
    for (const Case& earlier : test.history) {
      ASSERT_EQ(Problem(earlier).broken_rule, "") << case_text(test);
      const bool has_same_inputs = earlier.call().inputs == test.call().inputs;
      same_shapes +=
          has_same_inputs && earlier.attrs == test.attrs && earlier.fill != test.fill ? 1 : 0;
      other_attributes += has_same_inputs && earlier.attrs != test.attrs ? 1 : 0;
      empty += element_count(earlier.shape(0)) == 0 ? 1 : 0;
    }
  }
  EXPECT_THAT((Dims{same_shapes, other_attributes, empty}), testing::Each(testing::Ge(8)));
}

}  // namespace

}  // namespace opjury::harness
