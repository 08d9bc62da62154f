#include "oracles/balls/balls.h"

#include <gmock/gmock.h>

#include <random>

#include "oracles/balls/program.h"

namespace opjury::balls {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Field;
using testing::Gt;
using testing::HasSubstr;
using testing::Lt;
using testing::ThrowsMessage;

// A program under construction, with its inputs.
struct Builder {
  int64_t input(DType dtype, const Dims& shape, const std::vector<double>& numbers) {
    Values& values = inputs.emplace_back(dtype, shape);
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (is_integer(dtype)) values.integers[i] = std::llrint(numbers[i]);
      if (!is_integer(dtype)) values.reals[i] = round_to(dtype, numbers[i]);
    }
    return step("input", dtype, shape, {}, {std::ssize(inputs) - 1});
  }
  int64_t list(const std::vector<double>& numbers) {
    return input(DType::f32, {std::ssize(numbers)}, numbers);
  }
  int64_t step(std::string_view name, DType dtype, Dims shape, Dims operands,
               Dims parameters = {}) {
    program.steps.push_back({find_primitive(name), dtype, std::move(shape), std::move(operands),
                             std::move(parameters)});
    return std::ssize(program.steps) - 1;
  }
  // With the dtype and shape of its first operand.
  int64_t like(std::string_view name, const Dims& operands, Dims parameters = {}) {
    const Step first = program.steps[operands[0]];
    return step(name, first.dtype, first.shape, operands, std::move(parameters));
  }
  ReferenceOutput result(int64_t output, Leeway leeway = Leeway::standard) {
    program.outputs = {output};
    program.check();
    return evaluate(program, inputs, leeway).outputs[0];
  }

  Program program;
  std::vector<Values> inputs;
};

template <class Matcher>
auto limit(Matcher matcher) {
  return Field(&Bound::limit, matcher);
}

struct InFloats {
  const char* name;
  float (*unary)(float);
  float (*binary)(float, float) = nullptr;
};

// As kernels compute them, which is not always as the reference does.
constexpr InFloats kOperations[] = {
    {"add", nullptr, [](float a, float b) { return a + b; }},
    {"sub", nullptr, [](float a, float b) { return a - b; }},
    {"mul", nullptr, [](float a, float b) { return a * b; }},
    {"div", nullptr, [](float a, float b) { return a * (1 / b); }},
    {"pow", nullptr, [](float a, float b) { return std::pow(a, b); }},
    {"maximum", nullptr, [](float a, float b) { return std::max(a, b); }},
    {"fmod", nullptr, [](float a, float b) { return std::fmod(a, b); }},
    {"atan2", nullptr, [](float a, float b) { return std::atan2(a, b); }},
    {"exp", [](float x) { return std::exp2(x * 1.44269504F); }},
    {"log", [](float x) { return std::log2(x) * 0.69314718F; }},
    {"rsqrt", [](float x) { return 1 / std::sqrt(x); }},
    {"sigmoid", [](float x) { return 0.5F * std::tanh(x / 2) + 0.5F; }},
    {"tanh", [](float x) { return 1 - 2 / (std::exp(2 * x) + 1); }},
    {"sin", [](float x) { return std::sin(x); }},
    {"tan", [](float x) { return std::tan(x); }},
    {"round", [](float x) { return std::nearbyint(x); }}};

TEST(Balls, HoldWhatFloatsGiveOnRandomPrograms) {
  constexpr int kElements = 16;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int judged = 0;
  int total = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    Builder builder;
    std::vector<std::vector<float>> floats;
    for (int input = 0; input < 2; ++input) {
      std::vector<float>& values = floats.emplace_back(kElements);
      for (float& value : values)
        value = std::ldexp(static_cast<float>(random() % 100000) - 30000,
                           static_cast<int>(random() % 12) - 20);
      builder.list({values.begin(), values.end()});
    }
    for (int64_t last = 1; last < 6; ++last) {
      const InFloats& operation = kOperations[random() % std::size(kOperations)];
      const auto other = static_cast<int64_t>(random() % floats.size());
      builder.like(operation.name, operation.unary != nullptr ? Dims{last} : Dims{last, other});
      std::vector<float> values = floats[last];
      for (int i = 0; i < kElements; ++i)
        values[i] = operation.unary != nullptr ? operation.unary(values[i])
                                               : operation.binary(values[i], floats[other][i]);
      floats.push_back(values);
    }
    const ReferenceOutput output = builder.result(6);
    for (int i = 0; i < kElements; ++i, ++total) {
      if (!output.bounds[i].is_judged() || !std::isfinite(output.values.reals[i])) continue;
      ++judged;
      ASSERT_LE(std::abs(floats.back()[i] - output.values.reals[i]), output.bounds[i].limit)
          << "trial " << trial;
    }
  }
  EXPECT_GT(judged, total / 2);
}

TEST(Balls, AnExactResultStaysExactUntilArithmeticMayRegroupIt) {
  Builder builder;
  const int64_t difference = builder.like("sub", {builder.list({1000}), builder.list({999})});
  EXPECT_THAT(builder.result(difference).bounds, ElementsAre(limit(0)));
  EXPECT_THAT(builder.result(builder.like("mul", {difference, builder.list({2})})).bounds,
              ElementsAre(limit(DoubleNear(5e-4, 3e-4))));
}

TEST(Balls, WhatOverflowsOrDividesByZeroIsNotJudged) {
  Builder builder;
  const int64_t x = builder.input(DType::f16, {3}, {300, 0, 2});
  const auto unjudged = limit(HUGE_VAL);
  EXPECT_THAT(builder.result(builder.like("div", {builder.like("mul", {x, x}), x})).bounds,
              ElementsAre(unjudged, unjudged, limit(0)));
}

TEST(Balls, ARoundingIsInDoubtOnlyNearAHalf) {
  Builder builder;
  const int64_t thirds = builder.like("div", {builder.list({4.5, 4}), builder.list({3, 3})});
  EXPECT_THAT(builder.result(builder.like("round", {thirds})).bounds,
              ElementsAre(limit(1), limit(0)));
}

TEST(Balls, AComputedFactorMayBeKeptIn16BitsUnlessTheClassIsStrict) {
  Builder builder;
  const int64_t x =
      builder.step("cast", DType::f32, {1, 1, 1}, {builder.input(DType::bf16, {1, 1, 1}, {1})});
  const int64_t product = builder.like("matmul", {builder.like("exp", {x}), x});
  EXPECT_THAT(builder.result(product).bounds, ElementsAre(limit(DoubleNear(2.718 / 256, 1e-4))));
  EXPECT_THAT(builder.result(product, Leeway::strict).bounds, ElementsAre(limit(Lt(1e-5))));
}

TEST(Balls, ASoftmaxGivesMaskedLogitsNothing) {
  Builder builder;
  const ReferenceOutput output =
      builder.result(builder.like("softmax", {builder.list({-HUGE_VAL, 1000, 1000})}, {0}));
  EXPECT_THAT(output.values.reals, ElementsAre(0, 0.5, 0.5));
  EXPECT_THAT(output.bounds, ElementsAre(limit(0), limit(Gt(1e-4)), limit(Lt(1e-3))));
}

TEST(Balls, TiesLeaveOnlyTheirOwnPlacesOpen) {
  Builder builder;
  const int64_t order =
      builder.step("argsort", DType::i64, {4}, {builder.list({5, 1, 5, 9})}, {0, 0, 0});
  EXPECT_THAT(builder.result(order).bounds, ElementsAre(limit(0), limit(2), limit(2), limit(0)));
}

TEST(Balls, AGatherReadsOnlyWhatItPicks) {
  Builder builder;
  const int64_t table = builder.list({1, 2, 3});
  const int64_t index = builder.input(DType::i64, {1}, {-1});
  builder.program.outputs = {builder.step("gather", DType::f32, {1}, {table, index}, {0})};
  EXPECT_THAT(evaluate(builder.program, builder.inputs, Leeway::standard).reads[0],
              ElementsAre(false, false, true));
}

TEST(Balls, AViewPastItsOperandIsRefused) {
  Builder builder;
  const int64_t view = builder.step("view", DType::f32, {2}, {builder.list({1, 2, 3})}, {1, 2});
  EXPECT_THAT([&] { builder.result(view); }, ThrowsMessage<BadProgram>(HasSubstr("step 1 (view)")));
}

TEST(Float8, HasTheValuesOfItsFormat) {
  for (DType dtype : {DType::f8e4m3, DType::f8e5m2}) {
    const FloatFormat& format = float_format(dtype);
    EXPECT_EQ(round_to(dtype, -format.largest), -format.largest);
    EXPECT_FALSE(std::isfinite(round_to(dtype, format.largest * 1.25)));
    EXPECT_EQ(round_to(dtype, format.smallest * 0.51), format.smallest);
    EXPECT_EQ(round_to(dtype, format.smallest / 2), 0);
    EXPECT_EQ(round_to(dtype, 1 + format.roundoff), 1);
    EXPECT_EQ(round_to(dtype, 1 + 3 * format.roundoff), 1 + 4 * format.roundoff);
  }
}

}  // namespace
}  // namespace opjury::balls
