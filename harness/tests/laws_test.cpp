// What holds for every generated case. RC_PARAMS="seed=7 max_success=100000" looks further.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <numeric>

#include "harness/case/fill_bits.h"
#include "harness/findings/shrink/shrinker.h"
#include "harness/findings/shrink/simplify.h"
#include "harness/judge/compare.h"
#include "harness/judge/judge.h"
#include "harness/operators/calls.h"
#include "harness/sources/files/case_json.h"
#include "harness/sources/generate/generator.h"
#include "harness/support/stable_hash.h"
#include "harness/targets/builtin/table.h"
#include "harness/targets/worker/local_connection.h"
#include "ops/run.h"

namespace opjury::harness {

void showValue(const Case& test, std::ostream& stream) { stream << case_text(test); }

namespace {

rc::Seq<Case> simpler_cases(const Case& test) {
  const Simplifier simplifier(test);
  std::vector<Case> simpler;
  for (Pass pass : simplifying_passes()) {
    pass(test, [&](Case candidate) {
      if (simplifier.admit(candidate)) simpler.push_back(std::move(candidate));
      return false;
    });
  }
  return rc::seq::fromContainer(std::move(simpler));
}

// A counterexample shrinks by the harness's own passes.
rc::Gen<Case> cases_in(const Scope& scope) {
  setenv("RC_PARAMS", "seed=1 max_success=1500", 0);
  return [generator = Generator(scope)](rc::Random random, int) {
    return rc::shrinkable::shrinkRecur(generator.at(random.next(), 0), &simpler_cases);
  };
}

// The dtypes and shapes, or nothing for a rejection.
template <class Infer>
std::optional<std::vector<TensorSpec>> answer_of(Infer infer, const Call& call) try {
  std::vector<TensorSpec> outputs = infer(call);
  for (TensorSpec& output : outputs) output.strides.clear();
  return outputs;
} catch (const InvalidCall&) {
  return std::nullopt;
}

TEST(Laws, InferenceAgreesWithTheOracle) {
  const rc::Gen<Case> cases = cases_in(make_cpu_target()->info().scope);
  EXPECT_TRUE(rc::check([&] {
    const Call call = (*cases).call();
    RC_ASSERT(answer_of(ops::infer, call) == answer_of(outputs_of, call));
  }));
}

TEST(Laws, ACaseSurvivesJson) {
  const rc::Gen<Case> cases = cases_in({});
  EXPECT_TRUE(rc::check([&] {
    Case test = *cases;
    const Problem before(test);
    test.expect = before.expectation();
    const Problem after(parse_case(case_text(test)));
    RC_ASSERT(case_text(after.test) == case_text(test));
    RC_ASSERT(after.call.attrs == test.attrs && after.call.inputs == before.call.inputs);
    RC_ASSERT(after.test.execution == test.execution && after.test.out == test.out);
    RC_ASSERT(!compare_runs(before.inputs, after.inputs));
  }));
}

// The naive target reads and writes real memory, and its order of summation is always the same.
TEST(Laws, LayoutsNeverChangeAResult) {
  const rc::Gen<Case> cases =
      cases_in({.invalid_calls = false, .shape_only_calls = false, .unknown_sizes = false});
  const std::unique_ptr<Target> target = make_naive_target();
  LocalConnection naive(*target);
  EXPECT_TRUE(rc::check([&] {
    const Problem strided(*cases);
    Case dense{strided.test.op, strided.test.attrs};
    for (const Values& values : strided.inputs)
      dense.inputs.push_back({{values.dtype, values.shape}, values});
    std::vector<Values> first;
    std::vector<Values> second;
    RC_ASSERT(judge(naive, strided, {.outputs = &first}).passed());
    RC_ASSERT(judge(naive, Problem(dense), {.outputs = &second}).passed());
    RC_ASSERT(first.size() == second.size() && !compare_runs(first, second));
  }));
}

double dot_of(const Values& a, const Values& b) {
  return std::inner_product(a.reals.begin(), a.reals.end(), b.reals.begin(), 0.0);
}

// Without ties or infinities.
Case with_smooth_values(const Case& drawn) {
  Case test{drawn.op, drawn.attrs};
  for (const Input& input : drawn.inputs) {
    Values values(input.spec.dtype, *input.spec.shape);
    for (size_t i = 0; i < values.reals.size(); ++i)
      values.reals[i] = std::sin(static_cast<double>(fill_bits(1, test.inputs.size(), i) % 999983));
    std::ranges::fill(values.integers, 1);
    test.inputs.push_back({{values.dtype, values.shape}, values});
  }
  return test;
}

TEST(Laws, AGradientIsTheSlopeOfItsOperator) {
  constexpr double kStep = 1e-7;
  for (const Operator& op : operators()) {
    if (op.signature.inputs.back().role != Operand::gradient) continue;
    const Generator generator(
        {{op.name()}, {DType::f64}, {}, {Layout::row_major}, false, false, false, false});
    int compared = 0;
    for (int index = 0; index < 400 && compared < 25; ++index) {
      const Case drawn = generator.at(3, index);
      if (oracle_work(drawn.call(), outputs_of(drawn.call())) > 1e5) continue;
      const Problem backward(with_smooth_values(drawn));
      if (backward.is_weak()) continue;
      // Each input moves along its own values' cosines.
      for (size_t input = 0; input < backward.outputs.size(); ++input) {
        const ReferenceOutput& gradient = backward.reference->outputs[input];
        if (!std::ranges::all_of(gradient.bounds, &Bound::is_judged)) continue;
        Values direction = backward.inputs[input];
        for (double& value : direction.reals) value = std::cos(1000 * value);
        const auto weighted_output = [&](double step) {
          Case forward = backward.test;
          forward.op.erase(forward.op.rfind('_'));
          forward.inputs.pop_back();
          for (size_t i = 0; i < direction.reals.size(); ++i)
            forward.inputs[input].data->reals[i] += step * direction.reals[i];
          return dot_of(Problem(forward).reference->outputs[0].values, backward.inputs.back());
        };
        const double slope = (weighted_output(kStep) - weighted_output(-kStep)) / (2 * kStep);
        if (!std::isfinite(slope)) continue;
        EXPECT_NEAR(dot_of(gradient.values, direction), slope, 1e-4 * (1 + std::abs(slope)))
            << "input " << input << " of " << case_line(drawn);
        compared += input == 0 ? 1 : 0;
      }
    }
    EXPECT_EQ(compared, 25) << op.name();
  }
}

TEST(Laws, ShrinkingKeepsAFailureAndEnds) {
  constexpr int kMostAttempts = 3000;  // half of what the shrinker allows itself
  const rc::Gen<Case> cases = cases_in({});
  EXPECT_TRUE(rc::check([&] {
    Case original = *cases;
    original.history.clear();
    // Failing by a hash makes the shrinker wander through all its passes.
    const uint32_t classes = *rc::gen::weightedElement<uint32_t>({{15, 1}, {1, 2}});
    const auto class_of = [&](const Case& test) { return stable_hash(case_line(test)) % classes; };
    Case shrunk = original;
    int attempts = 0;
    shrink(shrunk, [&](const Problem& problem) {
      RC_ASSERT(++attempts < kMostAttempts);
      return class_of(problem.test) == class_of(original);
    });
    RC_ASSERT(class_of(shrunk) == class_of(original));
    RC_ASSERT(Problem(shrunk).broken_rule == Problem(original).broken_rule);
  }));
}

}  // namespace
}  // namespace opjury::harness
