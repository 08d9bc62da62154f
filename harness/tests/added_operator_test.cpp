// An operator that is added at run time gets all that the built-in ones do.

#include <gmock/gmock.h>

#include "harness/runs/campaign/campaign.h"
#include "harness/sources/generate/generator.h"
#include "oracles/naive/bounds.h"

namespace opjury::harness {
namespace {

Reference quantise(const naive::Checker& check, naive::Inputs inputs, const naive::Specs& outputs) {
  ReferenceOutput y = naive::bounded_output(outputs[0]);
  const naive::Arithmetic arithmetic(inputs, y.values.dtype);
  for (int64_t i = 0; i < y.values.size(); ++i) {
    const double value = inputs[0].reals[i] * inputs[1].reals[0] / check.number("step");
    const Bound bound = arithmetic.rounded(value, arithmetic.gamma(2) * std::abs(value));
    naive::store(y, i,
                 std::abs(value) < 1e6 ? naive::Truth{value, bound} : naive::Truth{0, kNotJudged});
  }
  return naive::reference_of(std::move(y));
}

// round(X * scale / step), from floats of two dtypes to integers.
Operator quantise_operator() {
  const auto outputs = [](const naive::Checker& check) {
    check.shape_of_rank(1, 0, "the scale is a scalar");
    return naive::Specs{{DType::i32, check.call.inputs[0].shape}};
  };
  const auto draw = [](Choices& choices, DType dtype, Case& test) {
    test.inputs = {{{dtype, choices.shape(1, 3)}}, {{DType::f32, Dims{}}}};
    if (choices.chance(50)) test.attrs["step"] = int64_t{2};
  };
  return {.signature = {.name = "quantise",
                        .dtypes = {{DType::f16, DType::bf16}, {DType::f32}},
                        .inputs = {{"X"}, {.name = "scale", .type = 1}},
                        .attributes = {{.name = "step",
                                        .type = AttributeSpec::real,
                                        .usual = int64_t{1},
                                        .phrase = "a coarser step"}}},
          .oracle = {outputs, quantise},
          .drawing = {draw},
          .editing = operator_named("abs").editing};
}

// It rounds ties away from 0, where the reference rounds them to even.
struct Quantiser final : Target {
  explicit Quantiser(bool has_fault) : ignores_step(has_fault) {}

  TargetInfo info() const override {
    return {.scope = {.ops = {"quantise"},
                      .shape_only_calls = false,
                      .unknown_sizes = false,
                      .out_buffers = false},
            .infers = false};
  }

  void run(const Invocation& invocation, std::vector<Tensor>& outputs) override {
    const Dims shape = *outputs_of(invocation.call)[0].shape;
    const double step = ignores_step ? 1 : checked(invocation.call).number("step");
    const double scale = read_values(invocation.inputs[1]).reals[0];
    Values y(DType::i32, shape);
    std::ranges::transform(read_values(invocation.inputs[0]).reals, y.integers.begin(),
                           [&](double x) { return std::llround(x * scale / step); });
    outputs = {to_tensor(y, y.dtype)};
  }

  bool ignores_step;
};

reports::Report fuzz_quantiser(bool has_fault) {
  Campaign campaign{.workers = {{{.name = "mine",
                                  .kind = [=] { return std::make_unique<Quantiser>(has_fault); }}}},
                    .count = 400};
  WorkerSet lead(campaign.workers);
  const Generator generator(lead.scope());
  campaign.entry_at = [&](int64_t index) {
    return SourcedCase{generator.at(1, index), "", 1, index};
  };
  reports::Report report;
  run_campaign(campaign, lead, report, {});
  return report;
}

TEST(AddedOperator, IsGeneratedJudgedShrunkAndExplained) {
  add_operator(quantise_operator());
  EXPECT_THROW(add_operator(quantise_operator()), BadInput);
  EXPECT_EQ(fuzz_quantiser(false).summary.passed, 400);

  const std::vector<reports::Finding> findings = fuzz_quantiser(true).findings;
  ASSERT_FALSE(findings.empty());
  EXPECT_EQ(findings[0].case_line, "quantise[step=2] f16[1] f32[]");
  EXPECT_THAT(findings[0].diagnosis.only_with, testing::HasSubstr("a coarser step"));
}

}  // namespace
}  // namespace opjury::harness
