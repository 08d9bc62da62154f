#include "harness/judge/compare.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "harness/problem/precision.h"
#include "harness/sources/files/case_json.h"

namespace opjury::harness {
namespace {

using Floats = std::vector<float>;

Case call_on(const std::string& op, const std::vector<Dims>& shapes, Fill fill,
             DType dtype = DType::f32, Attributes attrs = {}) {
  Case test{op, std::move(attrs)};
  for (const Dims& shape : shapes) test.inputs.push_back({{dtype, shape}});
  test.fill = fill;
  return test;
}

// The judge's message on outputs that `change` makes of the right ones; empty if it accepts them.
template <class Change>
std::string verdict_on(const Case& test, Change&& change, Precision precision = Precision::strict) {
  const Problem problem(test);
  std::vector<Values> outputs;
  for (const ReferenceOutput& output : problem.reference->outputs) outputs.push_back(output.values);
  change(problem.inputs, outputs);
  for (Values& output : outputs) {
    for (double& value : output.reals) value = round_to(output.dtype, value);
  }
  const Reference reference = declared_reference(problem, precision).value_or(*problem.reference);
  return compare_values(problem, reference, outputs).value_or(Failure{}).message;
}

float plain_sum(const Floats& terms) { return std::accumulate(terms.begin(), terms.end(), 0.0F); }

float pairwise_sum(Floats terms) {
  for (; terms.size() > 1; terms.resize((terms.size() + 1) / 2)) {
    for (size_t i = 0; i < terms.size() / 2; ++i) terms[i] += terms[terms.size() - 1 - i];
  }
  return terms[0];
}

// The worst order: the partial sum peaks before the smallest terms are added.
float sorted_sum(Floats terms) {
  std::ranges::sort(terms, std::greater());
  return plain_sum(terms);
}

float cut_to_bits(float value, int bits) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(value) >> (24 - bits) << (24 - bits));
}

template <class Add>
auto gemm_by(Add add, int operand_bits = 24) {
  return [=](const std::vector<Values>& in, std::vector<Values>& out) {
    const int64_t depth = in[1].shape[0];
    const int64_t columns = in[1].shape[1];
    for (int64_t i = 0; i < out[0].size(); ++i) {
      Floats terms(depth);
      for (int64_t k = 0; k < depth; ++k) {
        terms[k] =
            cut_to_bits(static_cast<float>(in[0].reals[i / columns * depth + k]), operand_bits) *
            cut_to_bits(static_cast<float>(in[1].reals[k * columns + i % columns]), operand_bits);
      }
      out[0].reals[i] = add(terms);
    }
  };
}

Case gemm_of_depth(int64_t depth, Fill fill, DType dtype = DType::f32) {
  return call_on("gemm", {{4, depth}, {depth, 4}}, fill, dtype);
}

TEST(Sums, AnyOrderIsAccepted) {
  for (int64_t depth : {1, 2, 3, 17, 300, 4097}) {
    for (uint64_t seed = 0; seed < 16; ++seed) {
      for (FillKind kind : {FillKind::exact, FillKind::real, FillKind::special}) {
        if (depth > 300 && seed > 1 && kind != FillKind::special) continue;
        const Case test =
            gemm_of_depth(depth, {kind, seed}, seed % 3 == 2 ? DType::bf16 : DType::f32);
        ASSERT_EQ(verdict_on(test, gemm_by(plain_sum)), "") << case_text(test);
        ASSERT_EQ(verdict_on(test, gemm_by(pairwise_sum)), "") << case_text(test);
        if (kind != FillKind::special) {
          ASSERT_EQ(verdict_on(test, gemm_by(sorted_sum)), "") << case_text(test);
        }
      }
    }
  }
}

TEST(Sums, OneUlpIsRejectedOnAnExactFill) {
  const auto nudge = [](const auto&, std::vector<Values>& out) {
    out[0].reals[5] = std::nextafter(static_cast<float>(out[0].reals[5]), INFINITY);
  };
  EXPECT_EQ(verdict_on(gemm_of_depth(1000, {}), nudge), "1 of 16 elements wrong");
}

TEST(Sums, Tf32IsRejectedUnlessItIsDeclared) {
  const Case test = gemm_of_depth(3, {FillKind::real, 1});
  EXPECT_NE(verdict_on(test, gemm_by(plain_sum, 11)), "");
  EXPECT_EQ(verdict_on(test, gemm_by(plain_sum, 11), Precision::tf32), "");
  EXPECT_NE(verdict_on(test, gemm_by(plain_sum, 8), Precision::tf32), "");
}

TEST(Sums, TheVarianceTestSeesWhatTheWorstCaseBoundOfALongSumHides) {
  EXPECT_THAT(verdict_on(gemm_of_depth(2000, {FillKind::real, 1}), gemm_by(plain_sum, 11)),
              testing::HasSubstr("variance"));
}

TEST(Sums, ANarrowAccumulatorIsRejected) {
  const auto bf16_sum = [](const Floats& terms) {
    return std::accumulate(terms.begin(), terms.end(), 0.0F, [](float sum, float term) {
      return static_cast<float>(BFloat16(sum + term));
    });
  };
  EXPECT_NE(verdict_on(gemm_of_depth(40, {FillKind::real, 1}, DType::bf16), gemm_by(bf16_sum)), "");
}

TEST(Sums, FlushingIsRejectedUnlessItIsDeclared) {
  const Case test =
      parse_case(R"({"op": "dot", "inputs": [{"dtype": "f32", "shape": [1], "data": [1e-20]},
                                                           {"dtype": "f32", "shape": [1], "data": [1e-20]}]})");
  const auto flush = [](const auto&, std::vector<Values>& out) { out[0].reals[0] = 0; };
  EXPECT_NE(verdict_on(test, flush), "");
  EXPECT_EQ(verdict_on(test, flush, Precision::flush_to_zero), "");
}

TEST(Sums, WinogradIsRejectedUnlessItIsDeclared) {
  // F(2, 3) where one tap dwarfs the others, whose products it then rounds away.
  const Case test = parse_case(
      R"({"op": "conv", "inputs": [{"dtype": "f32", "shape": [1, 4], "data": [0.3, 0.7, 0, 1.1]},
                                                            {"dtype": "f32", "shape": [1, 1, 3], "data": [0.013, 0.017, 900.1]}]})");
  const auto winograd = [](const std::vector<Values>& in, std::vector<Values>& out) {
    const Floats d(in[0].reals.begin(), in[0].reals.end());
    const Floats g(in[1].reals.begin(), in[1].reals.end());
    const float m2 = (d[1] + d[2]) * (g[0] + g[1] + g[2]) / 2;
    const float m3 = (d[2] - d[1]) * (g[0] - g[1] + g[2]) / 2;
    out[0].reals = {(d[0] - d[2]) * g[0] + m2 + m3, m2 - m3 - (d[1] - d[3]) * g[2]};
  };
  EXPECT_NE(verdict_on(test, winograd), "");
  EXPECT_EQ(verdict_on(test, winograd, Precision::winograd), "");
}

TEST(Specials, MatchByPosition) {
  constexpr double kLargest = float_format(DType::f32).largest;
  EXPECT_TRUE(is_within(NAN, NAN, 0, DType::f32));
  EXPECT_TRUE(is_within(0.0, -0.0, 0, DType::f32));
  EXPECT_TRUE(is_within(70000, INFINITY, 35, DType::f16));
  EXPECT_FALSE(is_within(70000, 65504, 35, DType::f16));
  EXPECT_FALSE(is_within(NAN, 0, 1e30, DType::f32));
  EXPECT_FALSE(is_within(-INFINITY, -kLargest, 0, DType::f32));
  EXPECT_FALSE(is_within(kLargest, INFINITY, 0, DType::f32));
}

void welford(const std::vector<Values>& in, std::vector<Values>& out) {
  float mean = 0;
  float deviations = 0;
  float count = 0;
  for (float x : Floats(in[0].reals.begin(), in[0].reals.end())) {
    const float step = x - mean;
    mean += step / ++count;
    deviations += step * (x - mean);
  }
  out[0].reals[0] = deviations / (count - 1);
  out[1].reals[0] = mean;
}

TEST(Variance, WelfordIsAcceptedAndASumOfSquaresIsNot) {
  for (int64_t count : {2, 5, 100, 5000}) {
    for (uint64_t seed = 0; seed < 64; ++seed) {
      const Case test =
          call_on("var_mean", {{count}}, {seed < 48 ? FillKind::special : FillKind::real, seed});
      ASSERT_EQ(verdict_on(test, welford), "") << case_text(test);
    }
  }
  const auto one_pass = [](const std::vector<Values>& in, std::vector<Values>& out) {
    const Floats x(in[0].reals.begin(), in[0].reals.end());
    out[0].reals[0] = (std::inner_product(x.begin(), x.end(), x.begin(), 0.0F) -
                       plain_sum(x) * plain_sum(x) / 8) /
                      7;
  };
  EXPECT_NE(verdict_on(call_on("var_mean", {{8}}, {FillKind::special, 9}), one_pass), "");
}

TEST(Activations, SoundFormulasAreAcceptedAndACheapOneIsNot) {
  const auto verdict = [](const char* mode, float (*formula)(float)) {
    return verdict_on(call_on("activation", {{2000}}, {FillKind::real, 1}, DType::f32,
                              {{"mode", std::string(mode)}}),
                      [&](const std::vector<Values>& in, std::vector<Values>& out) {
                        std::ranges::transform(Floats(in[0].reals.begin(), in[0].reals.end()),
                                               out[0].reals.begin(), formula);
                      });
  };
  EXPECT_EQ(verdict("sigmoid", [](float x) { return 0.5F + 0.5F * std::tanh(x / 2); }), "");
  EXPECT_EQ(verdict("tanh", [](float x) { return 1 - 2 / (std::exp(2 * x) + 1); }), "");
  EXPECT_EQ(verdict("elu", [](float x) { return x > 0 ? x : std::exp(x) - 1; }), "");
  EXPECT_NE(verdict("tanh", [](float x) { return std::tanh(std::clamp(x, -6.0F, 6.0F)); }), "");
}

TEST(Indices, AnyMaximumInTheWindowIsRight) {
  const Case test = parse_case(
      R"({"op": "max_pool", "attrs": {"kernel_shape": [3], "strides": [3], "return_indices": true},
                                   "inputs": [{"dtype": "f32", "shape": [1, 4], "data": [5, 1, 5, 5]}]})");
  const auto verdict = [&](int64_t index) {
    return verdict_on(test, [=](const auto&, auto& out) { out[1].integers[0] = index; });
  };
  EXPECT_EQ(verdict(2), "");
  EXPECT_EQ(verdict(1), "the index is not that of a maximum");
  EXPECT_EQ(verdict(3), "the index is outside its window");
}

TEST(Matrices, EigenvectorsMayFlipButNotStretchOrSwap) {
  const Case test = call_on("eigh", {{3, 3}}, {FillKind::real, 1});
  const auto scale_first = [](double factor) {
    return [=](const auto&, std::vector<Values>& out) {
      for (int row = 0; row < 3; ++row) out[1].reals[3 * row] *= factor;
    };
  };
  EXPECT_EQ(verdict_on(test, scale_first(-1)), "");
  EXPECT_THAT(verdict_on(test, scale_first(1.001)), testing::HasSubstr("V*V - I"));
  EXPECT_THAT(verdict_on(test, [](const auto&, auto& out) { std::ranges::reverse(out[1].reals); }),
              testing::HasSubstr("AV - VW"));
}

TEST(Matrices, AnInverseOfHalfPrecisionIsRejected) {
  const auto narrow = [](const auto&, std::vector<Values>& out) {
    for (double& value : out[0].reals) value = round_to(DType::bf16, value);
  };
  EXPECT_NE(verdict_on(call_on("inverse", {{3, 3}}, {FillKind::real, 1}), narrow), "");
}

TEST(Draws, AFairOneIsAcceptedAndABiasedOrRepeatingOneIsNot) {
  const auto draw = [](uint64_t seed, double bias, int64_t period) {
    return [=](const std::vector<Values>& in, std::vector<Values>& out) {
      std::mt19937_64 random;
      for (int64_t i = 0; i < in[0].size(); ++i) {
        if (i % period == 0) random.seed(seed);
        out[0].reals[i] = std::ldexp(random() >> 11, -53) < in[0].reals[i] * bias ? 1 : 0;
      }
    };
  };
  const Case test = call_on("bernoulli", {{16, 500}}, {FillKind::real, 1});
  for (uint64_t seed = 0; seed < 20; ++seed) ASSERT_EQ(verdict_on(test, draw(seed, 1, 8000)), "");
  EXPECT_THAT(verdict_on(test, draw(0, 0.9, 8000)), testing::HasSubstr("number of ones"));
  EXPECT_THAT(verdict_on(test, draw(0, 1, 500)), testing::HasSubstr("past chance"));
}

}  // namespace

}  // namespace opjury::harness
