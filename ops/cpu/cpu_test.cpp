// What fuzzing against the oracles cannot see. The operators' values are the fuzzer's to judge.

#include <gmock/gmock.h>

#include <cmath>
#include <thread>

#include "ops/cpu/loops.h"
#include "ops/cpu/machine.h"
#include "ops/cpu/philox.h"
#include "ops/ops.h"

namespace opjury::ops::cpu {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::FieldsAre;

Tensor filled(const Dims& shape, const std::function<float(int64_t)>& value,
              const Dims& strides = {}) {
  Tensor tensor = Tensor::empty(DType::f32, shape, strides);
  int64_t index = 0;
  for_each_offset(shape, tensor.strides(),
                  [&](int64_t offset) { tensor.data<float>()[offset] = value(index++); });
  return tensor;
}

float irregular(int64_t index) { return std::sin(static_cast<float>(index)); }

std::vector<float> values_of(const Tensor& tensor) {
  std::vector<float> values;
  for_each_offset(tensor.shape(), tensor.strides(),
                  [&](int64_t offset) { values.push_back(tensor.data<float>()[offset]); });
  return values;
}

TEST(InstructionSets, EndWithThePortableOne) { EXPECT_EQ(instruction_sets().back(), "scalar"); }

TEST(InstructionSets, AreChosenByName) {
  EXPECT_EQ(Machine({}).isa().name, instruction_sets().front());
  for (const std::string& name : instruction_sets()) {
    EXPECT_EQ(Machine({.instruction_set = name}).isa().name, name);
  }
}

TEST(InstructionSets, AnUnknownOneIsRejectedEvenWithNothingToCompute) {
  EXPECT_THROW(abs(Tensor::empty(DType::f32, {0})).run({.instruction_set = "mmx"}), InvalidCall);
}

TEST(Threads, SmallWorkTakesOneUnlessSplitFinely) {
  EXPECT_EQ(Machine({.threads = 3}).threads_for(100), 1);
  EXPECT_EQ(Machine({.threads = 3}).threads_for(1e30), 3);
  EXPECT_EQ(Machine({.threads = 3, .split_finely = true}).threads_for(100), 3);
}

TEST(Threads, TheFirstSharesExceptionReachesTheCaller) {
  const auto work = [](Range share) {
    if (share.begin > 0) throw std::runtime_error(std::to_string(share.begin));
  };
  EXPECT_THAT([&] { parallel_for(3, 9, work); }, testing::ThrowsMessage<std::runtime_error>("3"));
}

TEST(Blocks, CoverANestInOrder) {
  const LoopNest nest{{3, 100, 1}, {5, -7, 3}, {4, 0, 15}};
  using Steps = std::vector<std::pair<int64_t, int64_t>>;
  const auto append = [](const LoopNest& loops, Offsets start, Steps& steps) {
    for_each_step(loops, start, [&](Offsets at) { steps.emplace_back(at.from, at.to); });
  };
  Steps whole;
  append(nest, {}, whole);
  for (int64_t most = 1; most <= 61; ++most) {
    const Blocks blocks(nest, most);
    Steps joined;
    for (int64_t i = 0; i < blocks.size(); ++i) {
      EXPECT_EQ(blocks[i].first_step, joined.size());
      EXPECT_LE(blocks[i].loops.steps(), std::min(most, blocks.largest()));
      append(blocks[i].loops, blocks[i].start, joined);
    }
    EXPECT_EQ(joined, whole) << most;
  }
}

TEST(Philox, GivesThePublishedAnswers) {
  EXPECT_THAT(philox(0, 0, {}), FieldsAre(0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8));
  EXPECT_THAT(philox(~0U, ~0U, {~0U, ~0U, ~0U, ~0U}),
              FieldsAre(0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD));
  EXPECT_THAT(philox(0xA4093822, 0x299F31D0, {0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344}),
              FieldsAre(0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1));
}

TEST(Bernoulli, DrawIsPinned) {
  const Tensor half = filled({16}, [](int64_t) { return 0.5F; });
  EXPECT_THAT(values_of(bernoulli(half, 7).run()),
              ElementsAre(0, 0, 1, 1, 0, 1, 1, 1, 0, 1, 0, 0, 0, 0, 1, 1));
}

TEST(Bernoulli, DrawIgnoresLayoutAndThreads) {
  const auto probability = [](int64_t index) { return std::abs(irregular(index)); };
  const Tensor by_columns = filled({30, 7}, probability, {1, 31});
  EXPECT_EQ(values_of(bernoulli(by_columns, -5).run({.threads = 3, .split_finely = true})),
            values_of(bernoulli(filled({30, 7}, probability), -5).run({.threads = 1})));
}

// The shapes reach, in turn, the drivers across filters, across groups and across columns.
TEST(Plan, KeepsItsWeightsAndRunsOnSeveralThreadsAtOnce) {
  for (const auto& [channels, group, side] : {std::tuple(32, 1, 6), {64, 64, 4}, {2, 2, 64}}) {
    const Tensor weights = filled({channels, channels / group, 3, 3}, irregular);
    const Operation operation =
        conv(filled({1, channels, side, side}, irregular), weights, {.group = group});
    const std::vector<float> expected = values_of(operation.run());
    std::vector<Tensor> planned;
    const Plan plan = operation.plan(planned);
    std::fill_n(weights.data<float>(), weights.size(), 0.0F);

    std::vector<std::vector<float>> results(3);
    std::vector<std::thread> threads;
    threads.reserve(results.size());
    for (std::vector<float>& result : results) {
      threads.emplace_back([&] {
        const Tensor output = Tensor::empty(DType::f32, planned[0].shape());
        plan.run(operation.inputs(), {&output, 1});
        result = values_of(output);
      });
    }
    for (std::thread& thread : threads) thread.join();
    EXPECT_THAT(results, Each(ElementsAreArray(expected)));
  }
}

TEST(Winograd, IsTakenOnlyWhenAskedForAndWhereItApplies) {
  const Tensor x = filled({1, 5, 13, 13}, irregular);
  const Tensor weights = filled({6, 5, 3, 3}, irregular);
  const std::vector<float> direct = values_of(conv(x, weights).run());
  const std::vector<float> transformed = values_of(conv(x, weights).run({.winograd = true}));
  EXPECT_NE(transformed, direct);
  EXPECT_THAT(transformed, testing::Pointwise(testing::FloatNear(1e-4F), direct));
  const Operation strided = conv(x, weights, {.strides = {1, 2}});
  EXPECT_EQ(values_of(strided.run({.winograd = true})), values_of(strided.run()));
}

// Of a gemm, a conv and a conv_transpose: a sum of 64 subnormal values times 2^100, which is 2^-24.
std::vector<float> tiny_products(const Context& context) {
  const auto all = [](const Dims& shape, float value) {
    Tensor tensor = Tensor::empty(DType::bf16, shape);
    std::fill_n(tensor.data<BFloat16>(), tensor.size(), BFloat16(value));
    return tensor;
  };
  const Tensor x = all({1, 64, 32}, 0x1p-130F);
  const Tensor weights = all({64, 64, 1}, 0x1p100F);
  std::vector<float> sums;
  for (const Operation& operation : {gemm(all({64, 64}, 0x1p-130F), all({64, 64}, 0x1p100F)),
                                     conv(x, weights), conv_transpose(x, weights)})
    sums.push_back(static_cast<float>(*operation.run(context).data<BFloat16>()));
  return sums;
}

TEST(FlushToZero, HappensOnlyWhereItIsAllowed) {
  EXPECT_THAT(tiny_products({}), Each(0x1p-24F));
  EXPECT_THAT(tiny_products({.instruction_set = "scalar", .flush_to_zero = true}), Each(0x1p-24F));
  for (const std::string& name : bf16_instruction_sets()) {
    EXPECT_THAT(tiny_products({.instruction_set = name, .flush_to_zero = true}), Each(0)) << name;
    EXPECT_THAT([&] { tiny_products({.instruction_set = name}); },
                testing::ThrowsMessage<InvalidCall>(testing::HasSubstr("flush_to_zero")));
  }
}

TEST(FlushToZero, TakesAModelOnlyByName) {
  EXPECT_THAT(bf16_instruction_sets(), testing::IsSupersetOf({"amx_model", "avx512_bf16_model"}));
  EXPECT_THAT(tiny_products({.flush_to_zero = true}),
              Each(hardware_pair_units().empty() ? 0x1p-24F : 0));
}

TEST(FlushToZero, LeavesOtherDtypesAlone) {
  const Tensor a = filled({5, 40}, irregular);
  const Tensor b = filled({40, 7}, irregular);
  EXPECT_EQ(values_of(gemm(a, b).run({.instruction_set = "amx_model", .flush_to_zero = true})),
            values_of(gemm(a, b).run()));
}

TEST(Windows, HugeAttributesCostNothing) {
  constexpr int64_t kHuge = int64_t{1} << 61;
  const Tensor x = filled({1, 1, 2}, [](int64_t index) { return static_cast<float>(index + 3); });
  const Tensor ones = filled({1, 1, 2}, [](int64_t) { return 1.0F; });
  EXPECT_THAT(values_of(max_pool(x, {.kernel_shape = {kHuge}, .pads = {kHuge - 1, 0}}).run()),
              ElementsAre(3, 4));
  EXPECT_THAT(values_of(conv(x, ones, {.dilations = {kHuge}, .pads = {kHuge, 0}}).run()),
              ElementsAre(3, 4));
  EXPECT_THAT(
      values_of(conv_transpose(x, ones, {.strides = {kHuge}, .pads = {kHuge - 1, 0}}).run()),
      ElementsAre(0, 4, 4));
}

TEST(Windows, IndicesPastWhatAFloatCountsAreExact) {
  constexpr int64_t kLast = (1 << 24) + 1;
  const Tensor x = Tensor::empty(DType::i8, {1, kLast + 1});
  x.at<int8_t>({0, 0}) = -128;
  x.at<int8_t>({0, kLast}) = 127;
  for (const std::string& name : instruction_sets()) {
    const std::vector<Tensor> outputs =
        max_pool(x, {.kernel_shape = {1}, .strides = {kLast}, .return_indices = true})
            .run_all({.instruction_set = name});
    EXPECT_EQ(outputs[0].at<int8_t>({0, 0}), -128) << name;
    EXPECT_EQ(outputs[0].at<int8_t>({0, 1}), 127) << name;
    EXPECT_EQ(outputs[1].at<int64_t>({0, 1}), kLast) << name;
  }
}

// Steps through every float's exponent and many mantissas, which random cases only sample.
TEST(Activation, StaysWithinThreeUlps) {
  constexpr int64_t kStep = 104'729;
  const Tensor x = filled({(int64_t{1} << 32) / kStep}, [](int64_t index) {
    const auto value = std::bit_cast<float>(static_cast<uint32_t>(index * kStep));
    return std::isfinite(value) ? value : 0.0F;
  });
  const std::vector<float> inputs = values_of(x);
  const std::pair<Activation, double (*)(double)> modes[] = {
      {Activation::elu, [](double value) { return value < 0 ? std::expm1(value) : value; }},
      {Activation::sigmoid, [](double value) { return 1 / (1 + std::exp(-value)); }},
      {Activation::tanh, [](double value) { return std::tanh(value); }}};
  for (const std::string& name : instruction_sets()) {
    for (const auto& [mode, exact] : modes) {
      const std::vector<float> outputs =
          values_of(activation(x, mode).run({.instruction_set = name}));
      for (size_t i = 0; i < inputs.size(); ++i) {
        const double expected = exact(inputs[i]);
        const double ulp = std::ldexp(1.0, std::max(std::ilogb(expected), -126) - 23);
        ASSERT_NEAR(outputs[i], expected, 3 * ulp) << name << " at " << inputs[i];
      }
    }
  }
}

}  // namespace
}  // namespace opjury::ops::cpu
