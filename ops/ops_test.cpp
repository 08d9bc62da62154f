#include "ops/ops.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

namespace opjury::ops {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Tensor counting(const Dims& shape, const Dims& strides = {}) {
  Tensor tensor = Tensor::empty(DType::f32, shape, strides);
  float next = 0;
  for_each_offset(shape, tensor.strides(),
                  [&](int64_t offset) { tensor.data<float>()[offset] = ++next; });
  return tensor;
}

std::vector<float> elements(const Tensor& tensor) {
  std::vector<float> values;
  for_each_offset(tensor.shape(), tensor.strides(),
                  [&](int64_t offset) { values.push_back(tensor.data<float>()[offset]); });
  return values;
}

TEST(Inference, AnErrorNamesTheRuleAndTheValues) {
  EXPECT_THAT(
      [] {
        conv(counting({1, 4, 5}), counting({6, 1, 3}), {.group = 3}).infer();
      },
      ThrowsMessage<InvalidCall>(HasSubstr("group divides C: group is 3 and C is 4")));
  EXPECT_THAT(
      [] {
        infer({"conv", {{"stride", Dims{2}}}});
      },
      ThrowsMessage<InvalidCall>(HasSubstr("did you mean 'strides'?")));
}

TEST(Inference, AnOverflowIsAnErrorAndNotAWrapAround) {
  const Call call{"conv",
                  {{"dilations", Dims{int64_t{1} << 62}}},
                  {{DType::f32, Dims{1, 1, 4}}, {DType::f32, Dims{1, 1, 5}}}};
  EXPECT_THAT([&] { infer(call); }, ThrowsMessage<InvalidCall>(HasSubstr("the dilated kernel")));
}

TEST(Inference, AnUnknownWeightRankKeepsWhatEveryReadingAgreesOn) {
  const auto shape_for = [](const Attributes& attrs) {
    return infer({"conv", attrs, {{DType::f32, Dims{7, 2, 5, 5}}, {DType::f32}}}).front().shape;
  };
  EXPECT_EQ(shape_for({}), Dims(4, kUnknown));
  EXPECT_EQ(shape_for({{"strides", Dims{1, 1}}}), (Dims{7, kUnknown, kUnknown, kUnknown}));
}

TEST(Inference, ChannelsLastInIsChannelsLastOut) {
  const Tensor x = counting({1, 2, 3, 3}, {18, 1, 6, 2});
  EXPECT_THAT(conv(x, counting({4, 2, 2, 2})).infer().front().strides, ElementsAre(16, 1, 8, 4));
  EXPECT_THAT(max_pool(x, {.kernel_shape = {2, 2}}).run().strides(), ElementsAre(8, 1, 4, 2));
  EXPECT_THAT(concat({x, x}, 1).run().strides(), ElementsAre(36, 1, 12, 4));
  EXPECT_THAT(conv(counting({1, 2, 3, 3}), counting({4, 2, 2, 2})).run().strides(),
              ElementsAre(16, 4, 2, 1));
}

TEST(Outputs, AnOwnedOneIsResizedAndAViewIsNot) {
  const Operation doubling = concat({counting({2}), counting({2})}, 0);
  Tensor owned = Tensor::empty(DType::f32, {7, 7});
  doubling.run_into(owned);
  EXPECT_THAT(elements(owned), ElementsAre(1, 2, 1, 2));

  std::vector<float> memory(8, -1);
  Tensor wrong_shape = Tensor::view(memory.data(), {8});
  EXPECT_THROW(doubling.run_into(wrong_shape), InvalidCall);
  Tensor overlapping = Tensor::view(memory.data(), {4}, {0});
  EXPECT_THROW(doubling.run_into(overlapping), InvalidCall);
  Tensor stepped = Tensor::view(memory.data(), {4}, {2});
  doubling.run_into(stepped);
  EXPECT_THAT(memory, ElementsAre(1, -1, 2, -1, 1, -1, 2, -1));
}

TEST(Outputs, AnInputOrAnotherDTypeIsRefused) {
  Tensor x = counting({3});
  Tensor wide = Tensor::empty(DType::f64, {3});
  EXPECT_THROW(abs(x).run_into(x), InvalidCall);
  EXPECT_THROW(abs(x).run_into(wide), InvalidCall);
}

TEST(Reshape, IsAViewExactlyWhereSomeStridesWouldDo) {
  std::mt19937 random(1);
  const Dims shapes[] = {{24},      {4, 6},    {6, 4},     {2, 12},
                         {2, 3, 4}, {4, 3, 2}, {2, 1, 12}, {2, 2, 3, 2}};
  const Tensor memory = counting({256});
  int views = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const Dims& from = shapes[random() % std::size(shapes)];
    const Dims& to = shapes[random() % std::size(shapes)];
    Dims strides = row_major_strides(from);
    strides[random() % strides.size()] *= random() % 3;
    const Tensor x = memory.as_strided(from, strides);
    const Tensor y = reshape(x, to).run();
    ASSERT_EQ(elements(y), elements(x));

    // The only strides that could do are the steps between the first elements of each axis.
    const std::vector<float> values = elements(x);
    Dims steps = row_major_strides(to);
    for (size_t axis = 0; axis < to.size(); ++axis) {
      steps[axis] = to[axis] == 1 ? 0 : std::lround(values[steps[axis]] - values[0]);
    }
    ASSERT_EQ(y.is_view(), elements(memory.as_strided(to, steps)) == values)
        << list_text(from) << list_text(strides) << list_text(to);
    views += y.is_view() ? 1 : 0;
  }
  EXPECT_GT(views, 300);
  EXPECT_LT(views, 900);
}

TEST(Plan, RunsOnNewDataAndRefusesOtherShapes) {
  const Operation convolution = conv(counting({1, 1, 3}), counting({1, 1, 2}));
  std::vector<Tensor> outputs;
  const Plan plan = convolution.plan(outputs);
  std::vector<Tensor> inputs = convolution.inputs();
  inputs[0].at<float>({0, 0, 0}) = 10;
  plan.run(inputs, outputs);
  EXPECT_THAT(elements(outputs[0]), ElementsAre(14, 8));
  inputs[0] = counting({1, 1, 4});
  EXPECT_THROW(plan.run(inputs, outputs), InvalidCall);
}

TEST(TypedApi, PassesEachOptionOn) {
  const Tensor x = counting({1, 1, 4});
  const Tensor square = counting({2, 2});
  int64_t last = 1;
  const auto result = [](const Operation& operation) { return elements(operation.run()); };
  EXPECT_THAT(result(conv(x, counting({1, 1, 2}),
                          {.strides = {2},
                           .dilations = {2},
                           .auto_pad = AutoPad::same_lower,
                           .bias = counting({1})})),
              ElementsAre(5, 11));
  EXPECT_THAT(result(conv_transpose(counting({1, 2}), counting({1, 1, 1}),
                                    {.strides = {2}, .output_padding = {1}})),
              ElementsAre(1, 0, 2, 0));
  EXPECT_THAT(result(conv_transpose(counting({1, 2}), counting({1, 1, 1}), {.output_shape = {1}})),
              ElementsAre(2));
  EXPECT_EQ(
      max_pool(x, {.kernel_shape = {3}, .strides = {2}, .ceil_mode = true, .return_indices = true})
          .run_all()
          .at(1)
          .at<int64_t>({0, 0, 1}),
      3);
  EXPECT_THAT(
      result(avg_pool(
          x, {.kernel_shape = {4}, .strides = {9}, .pads = {2, 0}, .count_include_pad = true})),
      ElementsAre(0.75));
  EXPECT_THAT(result(avg_pool(x, {.kernel_shape = {4}, .divisor_override = 2})), ElementsAre(5));
  EXPECT_THAT(result(adaptive_avg_pool(x, {2})), ElementsAre(1.5, 3.5));
  EXPECT_THAT(result(stack({counting({2}), counting({2})}, -1)), ElementsAre(1, 1, 2, 2));
  EXPECT_THAT(result(gemm(square, square)), ElementsAre(7, 10, 15, 22));
  EXPECT_THAT(result(dot(counting({3}), counting({3}))), ElementsAre(14));
  EXPECT_THAT(result(index_select(square, Tensor::view(&last, {}), 1)), ElementsAre(2, 4));
  EXPECT_THAT(result(reflection_pad(x, {1, 0})), ElementsAre(2, 1, 2, 3, 4));
  EXPECT_THAT(result(reduce_max(x)), ElementsAre(4));
  EXPECT_THAT(result(reduce_min(x)), ElementsAre(1));
  EXPECT_THAT(result(var_mean(square, {.axes = {0}, .correction = 0})), ElementsAre(1, 1));
  EXPECT_THAT(result(activation(inverse(square).run(), Activation::leaky_relu, 2)),
              testing::Pointwise(testing::FloatNear(1e-5F), std::vector<float>{-4, 1, 1.5, -1}));
  EXPECT_THAT(result(eigh(square, Triangle::upper)),
              testing::Pointwise(testing::FloatNear(1e-5F), std::vector<float>{0, 5}));
  EXPECT_THAT(result(bernoulli(counting({1}), 7)), ElementsAre(1));
}

}  // namespace

}  // namespace opjury::ops
